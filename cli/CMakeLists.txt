# Messages, containers and the reader, which tests and benchmarks link too.
add_library(tt-cli-base STATIC messages.c)
tt_source(tt-cli-base)
target_link_libraries(tt-cli-base PUBLIC tt-shm PkgConfig::CJSON m)
add_subdirectory(util)
add_subdirectory(read)
add_subdirectory(model)

add_executable(ticktrail-cli main.c)
tt_source(ticktrail-cli)
set_target_properties(ticktrail-cli PROPERTIES OUTPUT_NAME ticktrail)
target_link_libraries(ticktrail-cli PRIVATE tt-cli-base tt-shm PkgConfig::CJSON)
add_subdirectory(adapt)
add_subdirectory(counters)
