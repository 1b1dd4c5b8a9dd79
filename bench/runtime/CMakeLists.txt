# Our side of each measure. run.py builds the other peers itself, if they are installed.
function(tt_runtime_bench name source library)
  add_executable(bench-${name} ${source})
  tt_source(bench-${name})
  target_link_libraries(bench-${name} PRIVATE ${library})
  set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name}
                                                 RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

tt_runtime_bench(threads threads.c ticktrail-runtime)
tt_runtime_bench(tasks tasks.c ticktrail-runtime)
tt_runtime_bench(crowd crowd.c ticktrail-runtime)
