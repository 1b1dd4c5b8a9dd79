add_subdirectory(counters)
add_subdirectory(trace)
add_subdirectory(sched)
