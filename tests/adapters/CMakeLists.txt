# The loader will not put a sanitized library into a program that is not, and none of these is built for ticktrail.
if(TICKTRAIL_SANITIZE)
  return()
endif()

# Without tail calls or merged code, each call is found on its own line.
add_compile_options(-O1)

tt_test_program(plain_threads plain_threads.c LIBS ${CMAKE_DL_LIBS})
tt_test_program(plain_waits plain_waits.c LIBS ${CMAKE_DL_LIBS})
add_library(static_pool SHARED static_pool.c)
add_library(locking_malloc MODULE locking_malloc.c)
add_library(threaded_plugin MODULE threaded_plugin.c)
add_library(fork_handlers SHARED fork_handlers.c)
file(CONFIGURE OUTPUT empty.c CONTENT "")
tt_test_program(forking_host ${CMAKE_CURRENT_BINARY_DIR}/empty.c LIBS fork_handlers)
tt_test_program(pool_host ${CMAKE_CURRENT_BINARY_DIR}/empty.c LIBS -Wl,--no-as-needed static_pool)
if(TT_ARCH STREQUAL x86_64)
  tt_test_program(old_conditions old_conditions.c)
endif()

tt_python_test(threads)
tt_python_test(waits)
tt_python_test(openmp)
tt_python_test(openmp_loops)
foreach(name mpi mpi_messages mpi_table)
  tt_python_test(${name})
  if(Python3_FOUND)
    foreach(library mpich openmpi5)
      tt_test(${name}-${library}
              COMMAND env TT_MPI=${library} ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py)
    endforeach()
  endif()
endforeach()
tt_python_test(messages)
tt_python_test(real_programs TIMEOUT 900)
tt_python_test(hog TIMEOUT 900)
# Another test would be a second hog.
set_tests_properties(adapters/hog PROPERTIES RUN_SERIAL ON)

# The tests compile these themselves, with several compilers. The target tells editors and linters their flags.
if(OPEN_MPI_FOUND)
  add_library(adapter-test-sources OBJECT EXCLUDE_FROM_ALL mpi_abi.c needs_libgomp.c plain_loops.c plain_messages.c
              plain_mpi.c plain_openmp.c)
  target_compile_options(adapter-test-sources PRIVATE -fopenmp)
  target_include_directories(adapter-test-sources SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
endif()
