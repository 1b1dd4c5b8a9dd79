tt_library(ticktrail trace ${CMAKE_CURRENT_SOURCE_DIR}/ticktrail.map
           adapter.c copies.c descriptor.c emit.c grain.c link.c maps.c measure.c memory.c modules.c names.c
           object.c run.c say.c settings.c thread.c trace.c unwind.c unwind_table.c)
foreach(library ticktrail ticktrail-static)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:tt-base-safe> $<TARGET_OBJECTS:tt-shm-objects>
                                    $<TARGET_OBJECTS:tt-counters>)
endforeach()
