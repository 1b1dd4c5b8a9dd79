target_sources(tt-cli-base PRIVATE alloc.c format.c intern.c map.c vector.c)
