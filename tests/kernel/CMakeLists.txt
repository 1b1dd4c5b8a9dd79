tt_test_program(record_kernel record_kernel.c LIBS tt-kernel)
tt_c_test(unwinder_matches_libdw LIBS tt-kernel LABELS sanitize)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  # There, glibc's table for its lazy binder leaves out what the PLT has pushed, and libdw gets no further than we do.
  target_link_options(unwinder_matches_libdw PRIVATE LINKER:-z,now)
endif()

# The programs that get recorded: as distributions build them, and never under a sanitizer.
tt_test_program(kernel_scenes kernel_scenes.c LIBS ${CMAKE_DL_LIBS})
tt_test_program(kernel_scenes_static kernel_scenes.c)
tt_test_program(kernel_scenes_debug_frame kernel_scenes.c LIBS ${CMAKE_DL_LIBS})
add_library(kernel_plugin MODULE kernel_plugin.c)
foreach(target kernel_scenes kernel_scenes_static kernel_scenes_debug_frame kernel_plugin)
  target_compile_options(${target} PRIVATE -O2 -fno-sanitize=all -fomit-frame-pointer)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:--build-id)
endforeach()
target_compile_definitions(kernel_scenes_static PRIVATE IS_STATIC)
target_link_options(kernel_scenes_static PRIVATE -static)
target_compile_options(kernel_scenes_debug_frame PRIVATE -fno-asynchronous-unwind-tables -fno-unwind-tables -gz)
target_link_options(kernel_scenes_debug_frame PRIVATE -gz)

foreach(name schedule stacks trouble)
  tt_python_test(${name} LABELS sanitize)
endforeach()
tt_python_test(fuzz)
if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT TICKTRAIL_SANITIZE)
  tt_python_test(on_arm64 LABELS rig TIMEOUT 1800)
  set_tests_properties(kernel/on_arm64 PROPERTIES RUN_SERIAL ON) # it shares the cross build with tests/arm64
endif()

# fuzz.py builds this with clang; here it is only kept compiling, and known to clang-tidy.
add_library(fuzz_kernel OBJECT fuzz_kernel.c)
target_link_libraries(fuzz_kernel PRIVATE tt-kernel)
