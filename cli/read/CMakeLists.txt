pkg_check_modules(READER REQUIRED IMPORTED_TARGET GLOBAL libdw libelf libzstd)
target_sources(tt-cli-base PRIVATE arguments.c binary.c bytes.c calls.c catalog.c csv.c demangle.c folder.c input.c json.c
                                   lines.c plan.c progress.c relay.c row.c runs.c sites.c source.c table.c text.c)
target_link_libraries(tt-cli-base PUBLIC PkgConfig::READER ${CMAKE_DL_LIBS} pthread)
