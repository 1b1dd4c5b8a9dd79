# Which glibc this is, and what an old one needs.

include(CheckCSourceCompiles)
foreach(minor 35 34 32 30 28)
  check_c_source_compiles("#include <features.h>
                           _Static_assert(__GLIBC_PREREQ(2, ${minor}), \"\");
                           int main(void) { return 0; }" TICKTRAIL_HAS_GLIBC_2_${minor})
  if(TICKTRAIL_HAS_GLIBC_2_${minor})
    set(glibc_minor ${minor})
    break()
  endif()
  set(glibc_minor 0)
endforeach()

if(glibc_minor EQUAL 0)
  message(FATAL_ERROR "ticktrail needs glibc 2.28 or later. ${CMAKE_C_COMPILER} has an older one, or another C library.")
endif()
if(glibc_minor LESS 35)
  add_compile_definitions(TT_GLIBC_MINOR=${glibc_minor})
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-include${CMAKE_CURRENT_LIST_DIR}/old_libc.h>")
endif()
if(glibc_minor LESS 34)
  set(TT_STATIC_LIBS " -lpthread -ldl")
  string(APPEND CMAKE_C_STANDARD_LIBRARIES ${TT_STATIC_LIBS})
endif()
