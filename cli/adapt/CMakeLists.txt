pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

add_library(tt-adapt OBJECT binary.c prepare.c program.c silence.c)
tt_source(tt-adapt)
target_compile_definitions(tt-adapt PRIVATE TT_INSTALL_LIBDIR="${CMAKE_INSTALL_LIBDIR}" TT_LIBOMP="${TICKTRAIL_LIBOMP}"
                                            TT_LIBRARY_TRIPLET="${CMAKE_LIBRARY_ARCHITECTURE}")
target_link_libraries(tt-adapt PUBLIC PkgConfig::LIBELF ${CMAKE_DL_LIBS})
target_link_libraries(ticktrail-cli PRIVATE tt-adapt)
