add_subdirectory(runtime)
add_subdirectory(report)
add_subdirectory(counters)
add_subdirectory(input)
