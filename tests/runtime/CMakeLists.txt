foreach(test channels_keep_order nobody_starves plugins_choose_and_guard tasks_spawn_and_sync threads_mirror_pthreads
             threads_synchronise timers_fire_on_time)
  tt_c_test(${test} LABELS sanitize LIBS ticktrail-runtime)
endforeach()
tt_c_test(vps_keep_their_rounding LABELS sanitize LIBS ticktrail-runtime m)
target_compile_options(vps_keep_their_rounding PRIVATE -frounding-math)
if(NOT TICKTRAIL_SANITIZE)
  tt_python_test(vps_keep_their_exceptions)
endif()

tt_test_program(runtime_scenes scenes.c LIBS ticktrail-runtime)
foreach(test events_tell_the_truth examples_are_right trouble_is_explained)
  tt_python_test(${test} LABELS sanitize)
endforeach()
