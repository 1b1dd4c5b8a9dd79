add_executable(bench-input-count count.c)
tt_source(bench-input-count)
target_link_libraries(bench-input-count PRIVATE tt-read)
set_target_properties(bench-input-count PROPERTIES OUTPUT_NAME count
                                                   RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
