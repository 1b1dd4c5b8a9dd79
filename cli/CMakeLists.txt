add_executable(ticktrail-cli main.c messages.c)
tt_source(ticktrail-cli)
set_target_properties(ticktrail-cli PROPERTIES OUTPUT_NAME ticktrail)
target_link_libraries(ticktrail-cli PRIVATE tt-shm PkgConfig::CJSON)
