tt_layer(tt-model chain.c events.c model.c path.c spans.c threads.c units.c vps.c USES tt-read)
