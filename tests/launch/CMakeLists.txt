tt_test_program(signal_log signal_log.c)

foreach(name signals inheritance jobs)
  tt_python_test(${name} LABELS sanitize)
endforeach()
tt_python_test(fuzz)

# A sanitized adapter cannot be loaded into a program that is not.
if(NOT TICKTRAIL_SANITIZE)
  tt_python_test(gcc_openmp)
  tt_python_test(preloading)
endif()

# The tests compile these themselves. The target tells editors and linters their flags.
add_library(launch-test-sources OBJECT EXCLUDE_FROM_ALL fuzz_launcher.c gcc_scenes.c sanitized.c)
target_compile_options(launch-test-sources PRIVATE -fopenmp)
target_link_libraries(launch-test-sources PRIVATE tt-launch)
