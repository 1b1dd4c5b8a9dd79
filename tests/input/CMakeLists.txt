tt_test_program(read_events read_events.c LIBS tt-cli-base tt-shm)
tt_test_program(steps steps.c LIBS ticktrail)

tt_c_test(containers LABELS sanitize LIBS tt-cli-base tt-shm)
foreach(name compress export old_runs reader sites variance)
  tt_python_test(${name} LABELS sanitize)
endforeach()
tt_python_test(fuzz)

# fuzz.py builds this with clang; here it is only kept compiling, and known to clang-tidy.
add_library(fuzz_reader OBJECT fuzz_reader.c)
target_link_libraries(fuzz_reader PRIVATE tt-cli-base)
