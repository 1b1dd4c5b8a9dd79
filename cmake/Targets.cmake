# What every target of ours shares.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
# Whatever a parent project chose: sites need calls that stay calls, and files reuse the names of static functions.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_UNITY_BUILD OFF)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(TT_ARCH x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(TT_ARCH arm64)
else()
  message(FATAL_ERROR "ticktrail runs on x86-64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Libc.cmake)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_compile_definitions(_GNU_SOURCE TT_VERSION="${PROJECT_VERSION}")
# Sites resolve to source lines only with debug information, so even a Release build has it.
add_compile_options(-g -Wall -Wextra)
# Fields of fixed width are filled from string literals on purpose.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 15)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wno-unterminated-string-initialization>)
endif()
# A parent project with no build type would otherwise measure an unoptimised recorder.
add_compile_options($<$<CONFIG:>:-O2>)

if(TICKTRAIL_SANITIZE)
  add_compile_options(-fsanitize=${TICKTRAIL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TICKTRAIL_SANITIZE})
endif()

# Marks a target as source rather than test: the type check applies to it.
function(tt_source target)
  target_compile_options(${target} PRIVATE -Wconversion $<$<BOOL:${TICKTRAIL_STRICT}>:-Werror>)
endfunction()

# Builds libNAME.so (target NAME) and libNAME.a (target NAME-static) from one set of objects (target NAME-objects).
# Symbols are hidden unless a public header declares them.
function(tt_library name alias version_script)
  add_library(${name}-objects OBJECT ${ARGN})
  tt_source(${name}-objects)
  set_target_properties(${name}-objects PROPERTIES C_VISIBILITY_PRESET hidden)
  add_library(${name} SHARED $<TARGET_OBJECTS:${name}-objects>)
  add_library(${name}-static STATIC $<TARGET_OBJECTS:${name}-objects>)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME ${alias}
                                           LINK_DEPENDS ${version_script})
  set_target_properties(${name}-static PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${alias}-static)
  # nodelete: threads and exit handlers outlive a dlclose. now: lazy binding is not safe in a signal handler.
  target_link_options(${name} PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete LINKER:-z,now)
  foreach(suffix "" -static)
    target_include_directories(${name}${suffix} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    add_library(ticktrail::${alias}${suffix} ALIAS ${name}${suffix})
  endforeach()
endfunction()

# tt_layer(NAME SOURCES... [USES LIBRARIES...]): one folder of the programs, as a static library.
function(tt_layer name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  tt_source(${name})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
endfunction()
