tt_layer(tt-launch binary.c collector.c command.c descriptors.c environment.c family.c identity.c job.c mpi.c
                   prepare.c program.c recording.c signals.c silence.c summary.c user.c witness.c
         USES tt-control tt-kernel tt-read)
target_compile_definitions(tt-launch PRIVATE TT_INSTALL_LIBDIR="${CMAKE_INSTALL_LIBDIR}" TT_LIBOMP="${TICKTRAIL_LIBOMP}"
                                             TT_LIBRARY_TRIPLET="${CMAKE_LIBRARY_ARCHITECTURE}")
