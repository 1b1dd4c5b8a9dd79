# The back ends without counters.c, which belongs to a run.
target_sources(ticktrail-cli PRIVATE counters.c "$<FILTER:$<TARGET_OBJECTS:tt-counters>,EXCLUDE,/counters\\.c\\.o$>")
