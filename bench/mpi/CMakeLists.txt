add_executable(bench-mpi-job job.c)
tt_source(bench-mpi-job)
set_target_properties(bench-mpi-job PROPERTIES OUTPUT_NAME job RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
