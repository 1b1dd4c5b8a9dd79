function(tt_example name library)
  add_executable(${name} ${ARGN})
  tt_source(${name})
  target_link_libraries(${name} PRIVATE ${library} pthread)
endfunction()

# Static, so that it can choose its counters before the library starts: see overhead/meter.c.
tt_example(overhead ticktrail-runtime-static overhead/overhead.c overhead/meter.c)
tt_example(pipeline ticktrail-runtime pipeline.c)
tt_example(pool ticktrail pool.c)
tt_example(primes ticktrail-runtime primes.c)
tt_example(semaphore ticktrail-runtime semaphore.c)
tt_example(tasksort ticktrail-runtime tasksort.c)
