target_sources(tt-cli-base PRIVATE arguments.c)
