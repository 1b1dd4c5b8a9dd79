add_library(tt-shm OBJECT parse.c schema.c)
tt_source(tt-shm)
set_target_properties(tt-shm PROPERTIES C_VISIBILITY_PRESET hidden)
