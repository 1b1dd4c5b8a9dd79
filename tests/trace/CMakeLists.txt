tt_test_program(storm storm.c LIBS ticktrail)
tt_test_program(check_storm check_storm.c)
tt_test_program(scenes scenes.c LIBS ticktrail m ${CMAKE_DL_LIBS})
tt_test_program(scenes-static scenes.c LIBS ticktrail-static m ${CMAKE_DL_LIBS})
add_library(marking_plugin MODULE plugin.c)
target_link_libraries(marking_plugin PRIVATE ticktrail)

tt_python_test(calls LABELS sanitize)
tt_python_test(storms LABELS sanitize TIMEOUT 600)
tt_python_test(system_calls)

# fuzz.py builds this with clang; here it is only kept compiling, and known to clang-tidy.
add_library(fuzz_recorder OBJECT fuzz_recorder.c)
tt_python_test(fuzz)
