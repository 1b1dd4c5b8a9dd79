add_executable(bench-deep-mark deep_mark.c)
tt_source(bench-deep-mark)
target_link_libraries(bench-deep-mark PRIVATE ticktrail)
set_target_properties(bench-deep-mark PROPERTIES OUTPUT_NAME deep_mark
                                                 RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
