tt_layer(tt-model asides.c barriers.c edges.c kernel.c labels.c locks.c meter.c model.c mpi.c mpi_causes.c mpi_matching.c
                  openmp.c openmp_phases.c os_exits.c os_spins.c os_threads.c
                  pthread.c roles.c scheduler.c spans.c stacks.c story.c tasks.c threads.c units.c vps.c
         USES tt-graph tt-read)
