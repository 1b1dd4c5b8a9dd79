add_subdirectory(control)
add_subdirectory(launch)

add_executable(ticktrail-cli arguments.c counters.c launching.c ls.c main.c messages.c pin.c profile.c run.c set.c
               snapshot.c status.c tail.c
               # The counters' back ends without counters.c, which belongs to a run.
               "$<FILTER:$<TARGET_OBJECTS:tt-counters>,EXCLUDE,/counters\\.c\\.o$>")
tt_source(ticktrail-cli)
set_target_properties(ticktrail-cli PROPERTIES OUTPUT_NAME ticktrail)
target_link_libraries(ticktrail-cli PRIVATE tt-launch tt-model)

# The commands that read runs.
add_subdirectory(output)
target_sources(ticktrail-cli PRIVATE diff.c export.c report.c top.c units.c variance.c whatif.c)
target_link_libraries(ticktrail-cli PRIVATE tt-export tt-html tt-text)

add_subdirectory(compress)
target_sources(ticktrail-cli PRIVATE compress.c)
target_link_libraries(ticktrail-cli PRIVATE tt-compress)

add_subdirectory(lake)
target_link_libraries(ticktrail-cli PRIVATE tt-lake)
