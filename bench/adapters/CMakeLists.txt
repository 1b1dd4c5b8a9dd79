if(TARGET ticktrail-openmp AND OPEN_MPI_FOUND AND TICKTRAIL_LIBOMP)
  add_executable(bench-adapter-calls calls.c)
  tt_source(bench-adapter-calls)
  # Linked to libomp whichever compiler builds it, so that the untraced run has the same runtime.
  target_compile_options(bench-adapter-calls PRIVATE -fopenmp)
  target_include_directories(bench-adapter-calls SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  target_link_libraries(bench-adapter-calls PRIVATE ${OPEN_MPI_LDFLAGS} ${TICKTRAIL_LIBOMP} pthread)
endif()
