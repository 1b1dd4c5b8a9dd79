add_library(tt-shm-objects OBJECT clock.c handshake.c schema.c segment.c trigger.c)
tt_source(tt-shm-objects)
set_target_properties(tt-shm-objects PROPERTIES C_VISIBILITY_PRESET hidden)

if(TICKTRAIL_PROGRAMS)
  tt_layer(tt-shm $<TARGET_OBJECTS:tt-shm-objects> USES tt-base)
endif()
