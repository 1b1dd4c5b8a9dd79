target_sources(tt-cli-base PRIVATE alloc.c elf_file.c format.c intern.c map.c vector.c)
