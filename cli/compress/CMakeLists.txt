target_sources(ticktrail-cli PRIVATE command.c pack.c)
