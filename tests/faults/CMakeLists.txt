tt_test_program(puppet puppet.c LIBS ticktrail)
tt_test_program(puppet-static puppet.c LIBS ticktrail-static)
tt_test_program(locker locker.c LIBS ticktrail)
tt_test_program(locker-unseen locker.c LIBS ticktrail)
# As in a static program, no import gives it away.
target_compile_definitions(locker-unseen PRIVATE BY_SYSTEM_CALL)
tt_test_program(plugin_host plugin_host.c)
foreach(library ticktrail ticktrail-static)
  add_library(plugin-${library} MODULE plugin.c)
  target_link_libraries(plugin-${library} PRIVATE ${library})
endforeach()
# So that it calls its own copy, whatever else is loaded.
target_link_options(plugin-ticktrail-static PRIVATE LINKER:--exclude-libs,ALL)

add_library(nfs_flock MODULE nfs_flock.c)

tt_test_program(ring_walk ring_walk.c LIBS ticktrail tt-daemon-source)
tt_test_program(encode_randomly encode_randomly.c LIBS tt-daemon-store PkgConfig::CJSON)

# fuzz.py builds this with clang; here it is only kept compiling, and known to clang-tidy.
add_library(fuzz_collector OBJECT fuzz_collector.c fuzz_parsers.c)
target_link_libraries(fuzz_collector PRIVATE tt-daemon-server)

foreach(name disk in_parquet jobs properties readers restarts rubbish tampering)
  tt_python_test(${name} LABELS sanitize)
endforeach()
foreach(name fuzz models nfs programs surroundings users)
  tt_python_test(${name})
endforeach()
if(Python3_FOUND)
  foreach(kind bare private)
    tt_test(soak_${kind} COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/soak.py --collector ${kind} --apps 10
                                 --kills 24 --share 0.3 --seed 1)
  endforeach()
  tt_test(soak_reckless COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/soak.py --reckless --apps 10 --kills 60
                                --share 0.3 --seed 1)
  tt_test(soak_parquet COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/soak.py --format parquet --apps 10
                               --kills 24 --share 0.3 --seed 1)
  tt_test(soak_parquet_reckless COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/soak.py --format csv,parquet
                                        --reckless --apps 10 --kills 40 --share 0.3 --seed 1)
endif()
