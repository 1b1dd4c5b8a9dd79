tt_layer(tt-launch binary.c collector.c prepare.c program.c silence.c summary.c USES tt-control tt-symbols)
target_compile_definitions(tt-launch PRIVATE TT_INSTALL_LIBDIR="${CMAKE_INSTALL_LIBDIR}" TT_LIBOMP="${TICKTRAIL_LIBOMP}"
                                             TT_LIBRARY_TRIPLET="${CMAKE_LIBRARY_ARCHITECTURE}")
