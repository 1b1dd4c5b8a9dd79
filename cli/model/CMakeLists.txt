target_sources(tt-cli-base PRIVATE chain.c events.c model.c path.c spans.c threads.c units.c vps.c)
