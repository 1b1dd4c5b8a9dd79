tt_layer(tt-summary bottleneck.c cost.c entries.c findings.c histogram.c invariants.c locks.c mpi.c
                    notes.c openmp.c outlook.c profile.c summary.c
                    tally.c targets.c waits.c
         USES tt-model tt-replay)
