tt_layer(tt-replay replay.c script.c USES tt-graph)
