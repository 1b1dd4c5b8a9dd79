tt_layer(tt-model edges.c meter.c model.c mpi.c openmp.c pthread.c roles.c scheduler.c spans.c tasks.c threads.c units.c
                  vps.c
         USES tt-graph tt-read)
