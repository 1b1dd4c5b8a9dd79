# libticktrail-runtime: the scheduler here, and the languages in ../lang.
set(sched assigners.c core.c deadlock.c idle.c locks.c overflow.c pool.c ready.c request.c run.c settings.c stacks.c
          timers.c vp.c start_${TT_ARCH}.S)
set(languages barrier.c channel.c cond.c deadline.c mutex.c task.c thread.c)
list(TRANSFORM languages PREPEND ../lang/)
tt_library(ticktrail-runtime runtime ${CMAKE_CURRENT_SOURCE_DIR}/libticktrail-runtime.map ${sched} ${languages}
           ${PROJECT_SOURCE_DIR}/base/parse.c)

# The languages call the scheduler through its public functions, and should not pay for a PLT on each.
target_compile_options(ticktrail-runtime-objects PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-semantic-interposition -fno-plt>)
target_link_options(ticktrail-runtime PRIVATE LINKER:-Bsymbolic-functions)
target_link_libraries(ticktrail-runtime PUBLIC ticktrail PRIVATE pthread)
target_link_libraries(ticktrail-runtime-static PUBLIC ticktrail-static pthread)

# A large frame would otherwise step over its VP's guard. clang has the flag on arm64 only from release 18.
set(clang_from_x86_64 11)
set(clang_from_arm64 18)
foreach(language C CXX)
  set(is_new "$<VERSION_GREATER_EQUAL:$<${language}_COMPILER_VERSION>,${clang_from_${TT_ARCH}}>")
  set(has_flag "$<OR:$<COMPILE_LANG_AND_ID:${language},GNU>,$<AND:$<COMPILE_LANG_AND_ID:${language},Clang>,${is_new}>>")
  foreach(library ticktrail-runtime ticktrail-runtime-static)
    target_compile_options(${library} INTERFACE $<${has_flag}:-fstack-clash-protection>)
  endforeach()
endforeach()
