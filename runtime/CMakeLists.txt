add_subdirectory(trace)
