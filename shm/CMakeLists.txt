add_library(tt-shm OBJECT clock.c handshake.c parse.c schema.c segment.c sysfile.c)
tt_source(tt-shm)
set_target_properties(tt-shm PROPERTIES C_VISIBILITY_PRESET hidden)
