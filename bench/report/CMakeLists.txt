add_executable(bench-report-events events.c)
tt_source(bench-report-events)
set_target_properties(bench-report-events PROPERTIES OUTPUT_NAME events
                                                     RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
