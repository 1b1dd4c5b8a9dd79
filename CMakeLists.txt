cmake_minimum_required(VERSION 3.21)

file(STRINGS include/ticktrail/trace.h version REGEX "^#define TICKTRAIL_VERSION_")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/ticktrail/trace.h)
set(parent_version "${CMAKE_PROJECT_VERSION}")
project(ticktrail VERSION ${version} DESCRIPTION "Shows where a parallel program's time goes while it runs"
        LANGUAGES C ASM)
if(NOT PROJECT_IS_TOP_LEVEL AND parent_version STREQUAL "")
  # project() lends our version to a parent that has none.
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

# As a subproject only the two libraries are built, and they need nothing but libc.
option(TICKTRAIL_PROGRAMS "Build the collector, the command and the adapters" ${PROJECT_IS_TOP_LEVEL})
option(TICKTRAIL_TESTS "Build the tests, examples and benchmarks" ${TICKTRAIL_PROGRAMS})
option(TICKTRAIL_INSTALL "Install the libraries, even in a build without the programs" ${PROJECT_IS_TOP_LEVEL})
option(TICKTRAIL_STRICT "Treat warnings in the source as errors" OFF)
set(TICKTRAIL_SANITIZE "" CACHE STRING "Passed to -fsanitize=, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(TICKTRAIL_INSTALL OR TICKTRAIL_PROGRAMS)
  include(GNUInstallDirs)
endif()
include(cmake/Targets.cmake)

add_subdirectory(base)
add_subdirectory(shm)
add_subdirectory(runtime)

if(TICKTRAIL_PROGRAMS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
  add_subdirectory(kernel)
  add_subdirectory(daemon)
  add_subdirectory(analysis)
  add_subdirectory(cli)
  add_subdirectory(systemd)
endif()

if(TICKTRAIL_INSTALL OR TICKTRAIL_PROGRAMS)
  include(cmake/Install.cmake)
endif()
if(TICKTRAIL_PROGRAMS AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(TICKTRAIL_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
