add_library(tt-counters OBJECT counters.c group.c hybrid.c names.c papi.c plan.c reader.c threads.c trouble.c)
tt_source(tt-counters)
set_target_properties(tt-counters PROPERTIES C_VISIBILITY_PRESET hidden)
