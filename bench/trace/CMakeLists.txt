# run.py builds `cost` and `flood` once more with LTTng-UST, if that is installed.
foreach(name cost flood latency replay start start-untraced)
  string(REPLACE -untraced "" source ${name})
  add_executable(bench-${name} ${source}.c)
  tt_source(bench-${name})
  set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name}
                                                 RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
foreach(name cost flood latency start)
  target_link_libraries(bench-${name} PRIVATE ticktrail pthread)
endforeach()
target_link_libraries(bench-replay PRIVATE tt-shm)
target_compile_definitions(bench-start-untraced PRIVATE TICKTRAIL_DISABLE)
