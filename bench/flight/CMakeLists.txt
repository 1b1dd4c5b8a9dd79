add_executable(bench-service service.c)
tt_source(bench-service)
target_link_libraries(bench-service PRIVATE ticktrail pthread)
set_target_properties(bench-service PROPERTIES OUTPUT_NAME service RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
