tt_layer(tt-kernel recorder.c USES tt-shm)
