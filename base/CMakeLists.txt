# What is safe inside a traced program: it neither allocates nor prints.
add_library(tt-base-safe OBJECT parse.c sysfile.c)
tt_source(tt-base-safe)
set_target_properties(tt-base-safe PROPERTIES C_VISIBILITY_PRESET hidden)

if(TICKTRAIL_PROGRAMS)
  tt_layer(tt-base alloc.c format.c intern.c map.c message.c vector.c $<TARGET_OBJECTS:tt-base-safe>)
endif()
