# Each folder here is an area with its own CMakeLists.txt. A test is named AREA/NAME, and exit status 77 skips it.
# Labels: `sanitize` tests also run in the sanitizer builds; `rig` tests boot a machine or a container.
# Those, and the `slow` ones that this list names, run only under `scripts/test --full`.
set(slow_tests /fuzz$ ^adapters/real_programs ^adapters/mpi- ^export/in_perfetto ^faults/in_parquet ^faults/models
               ^faults/soak_parquet_ ^install/package ^install/subproject ^page/gestures ^page/long_runs
               ^parquet/windows ^profile/planted_runtimes)
list(JOIN slow_tests | slow_tests)

find_package(Python3 3.9 COMPONENTS Interpreter)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# tt_test_program(NAME SOURCES... [LIBS ...]): BUILD/tests/bin/NAME, for a test to run.
function(tt_test_program name)
  cmake_parse_arguments(ARG "" "" "LIBS" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LIBS} pthread)
endfunction()

# tt_test(NAME COMMAND ... [LABELS ...] [TIMEOUT SECONDS])
function(tt_test name)
  cmake_parse_arguments(ARG "" "TIMEOUT" "COMMAND;LABELS" ${ARGN})
  if(NOT ARG_TIMEOUT)
    set(ARG_TIMEOUT 300)
  endif()
  get_filename_component(area ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  if("${area}/${name}" MATCHES "${slow_tests}")
    list(APPEND ARG_LABELS slow)
  endif()
  add_test(NAME ${area}/${name} COMMAND ${ARG_COMMAND})
  set(environment TT_BUILD=${PROJECT_BINARY_DIR} TT_SANITIZE=${TICKTRAIL_SANITIZE} PYTHONDONTWRITEBYTECODE=1
                  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests TICKTRAIL_SOCKET=${PROJECT_BINARY_DIR}/tests/no-collector)
  set_tests_properties(${area}/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${ARG_TIMEOUT} LABELS "${ARG_LABELS}"
                                                  ENVIRONMENT "${environment}")
endfunction()

# tt_c_test(NAME [LIBS ...] [LABELS ...]): NAME.c, which checks itself with check.h.
function(tt_c_test name)
  cmake_parse_arguments(ARG "" "" "LIBS;LABELS" ${ARGN})
  tt_test_program(${name} ${name}.c LIBS ${ARG_LIBS})
  tt_test(${name} COMMAND ${name} ${ARG_UNPARSED_ARGUMENTS} LABELS ${ARG_LABELS})
endfunction()

# tt_python_test(NAME [LABELS ...] [TIMEOUT SECONDS]): NAME.py, which uses harness.py.
function(tt_python_test name)
  if(Python3_FOUND)
    tt_test(${name} COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py ${ARGN})
  else()
    tt_test(${name} COMMAND sh -c "echo 'python3 is missing' && exit 77")
  endif()
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area ${areas})
  get_filename_component(folder ${area} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
