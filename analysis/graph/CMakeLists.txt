tt_layer(tt-graph chain.c path.c store.c USES tt-base)
