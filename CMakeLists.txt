cmake_minimum_required(VERSION 3.21)
project(ticktrail VERSION 0.1.0 DESCRIPTION "Shows where a parallel program's time goes while it runs" LANGUAGES C ASM)

# As a subproject only the two libraries are built, and they need nothing but libc.
option(TICKTRAIL_PROGRAMS "Build the collector, the command and the adapters" ${PROJECT_IS_TOP_LEVEL})
option(TICKTRAIL_TESTS "Build the tests, examples and benchmarks" ${TICKTRAIL_PROGRAMS})
option(TICKTRAIL_STRICT "Treat warnings in the source as errors" OFF)
set(TICKTRAIL_SANITIZE "" CACHE STRING "Passed to -fsanitize=, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)

add_subdirectory(shm)
add_subdirectory(runtime)

if(TICKTRAIL_PROGRAMS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
  add_subdirectory(daemon)
  add_subdirectory(cli)
endif()

if(TICKTRAIL_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
