tt_test_program(read_events read_events.c ../../cli/arguments.c ../../cli/messages.c LIBS tt-read)
tt_test_program(store_names store_names.c LIBS tt-read)
tt_test_program(mpi_job ../../bench/mpi/job.c)
tt_test_program(steps steps.c LIBS ticktrail)

tt_c_test(containers LABELS sanitize LIBS tt-read)
foreach(name clocks compress export many_runs old_runs reader sites stacks variance wholeness)
  tt_python_test(${name} LABELS sanitize)
endforeach()
tt_python_test(fuzz)

# fuzz.py builds these with clang; here they are only kept compiling, and known to clang-tidy.
add_library(fuzz_reader OBJECT fuzz_reader.c fuzz_symbols.c)
target_link_libraries(fuzz_reader PRIVATE tt-variance)
