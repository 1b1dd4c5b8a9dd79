add_library(tt-cli-variance STATIC clusters.c episode.c heat.c pieces.c slices.c steal.c variance.c)
tt_source(tt-cli-variance)
target_link_libraries(tt-cli-variance PUBLIC tt-model)

target_sources(ticktrail-cli PRIVATE command.c json.c text.c)
target_link_libraries(ticktrail-cli PRIVATE tt-cli-variance)
