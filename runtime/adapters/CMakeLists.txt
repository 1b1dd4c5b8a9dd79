# Each adapter is preloaded into a stranger's process, and needs only libc and libticktrail.
function(tt_adapter name)
  set(target ticktrail-${name})
  add_library(${target} SHARED common/host.c common/sanitizers.c ${ARGN})
  tt_source(${target})
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN)
  target_link_libraries(${target} PRIVATE ticktrail pthread ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-z,now)
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

set(vp_sources common/holds.c common/thread.c common/vp.c)

tt_adapter(pthread ${vp_sources} pthread/conditions.c pthread/futex.c pthread/locks.c pthread/outside.c
           pthread/queue.c pthread/threads.c pthread/wait.c)
set(condition_version_x86_64 GLIBC_2.3.2)
set(condition_version_arm64 GLIBC_2.17)
set(condition_version ${condition_version_${TT_ARCH}})
configure_file(pthread/versions.map.in versions.map @ONLY)
target_compile_definitions(ticktrail-pthread PRIVATE TT_CONDITION_VERSION="${condition_version}")
target_link_options(ticktrail-pthread PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map)

file(GLOB llvm_includes /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
file(GLOB llvm_libraries /usr/lib/llvm-*/lib)
find_path(TICKTRAIL_OMPT_INCLUDE omp-tools.h PATHS ${llvm_includes} DOC "The folder of LLVM's omp-tools.h")
find_library(TICKTRAIL_LIBOMP NAMES libomp.so.5 omp PATHS ${llvm_libraries} DOC "LLVM's OpenMP runtime")
if(TICKTRAIL_OMPT_INCLUDE)
  tt_adapter(openmp ${vp_sources} openmp/dependences.c openmp/doacross.c openmp/libgomp.c openmp/libgomp_calls.c
             openmp/libgomp_loops.c openmp/libgomp_regions.c openmp/libgomp_settings.c openmp/libgomp_tasks.c
             openmp/locks.c openmp/loops.c openmp/regions.c openmp/task.c openmp/tasking.c openmp/tool.c
             openmp/untied.c)
  # That folder also holds clang's own stddef.h and the like, which gcc must not see.
  configure_file(${TICKTRAIL_OMPT_INCLUDE}/omp-tools.h ompt/omp-tools.h COPYONLY)
  target_include_directories(ticktrail-openmp SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/ompt)
else()
  message(STATUS "Leaving out the OpenMP adapter: omp-tools.h was not found (Debian: libomp-dev)")
endif()

# Each of the MPI libraries has the calls of the one before, and the next level of mpi/table.h.
function(tt_mpi_objects target)
  add_library(${target} OBJECT ${ARGN})
  tt_source(${target})
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${target} PRIVATE ticktrail)
  set(mpi_objects ${mpi_objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

set(mpi_objects)
tt_mpi_objects(tt-mpi mpi/bytes.c mpi/completion.c mpi/context.c mpi/library.c mpi/lifetime.c mpi/neighbors.c
               mpi/operation.c mpi/poll.c mpi/registry.c mpi/request.c mpi/span.c)
set(level 0)
foreach(name mpi mpi4 mpi4c)
  tt_mpi_objects(tt-${name}-calls mpi/wrappers.c)
  target_compile_definitions(tt-${name}-calls PRIVATE MPI_LEVEL=${level})
  tt_adapter(${name} ${mpi_objects})
  math(EXPR level "${level} + 1")
endforeach()

# Only for the tests and the benchmarks.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPEN_MPI QUIET ompi-c)
