/* What libticktrail does for the adapters and the runtime, which come from the same release. Signal-safe; all keep
 * errno. Where another copy of the library owns the run, sites stay direct and the rest is not recorded. */
#ifndef TT_TRACE_ADAPTER_H
#define TT_TRACE_ADAPTER_H

#include <stdbool.h>
#include <stdint.h>
#include <ticktrail/trace.h>

#pragma GCC visibility push(default)

/* The first three give a `site` for tt_event(), which stays good after the calling frame has gone. */

/* `caller`, a return address on this stack, with its call path if it may lie in a library's code. */
const void *tt_adapter_call_site_(const void *caller);

/* A thread's function, followed by the call path that starts the thread if the function may be a library's. */
const void *tt_adapter_entry_site_(const void *entry, const void *caller);

/* The place of an object in a module's data; NULL for any other. */
const void *tt_adapter_data_site_(const void *object);

/* Records work_end for another thread, with its CPU time unless that is 0. */
void tt_adapter_end_unit_(uint32_t tid, uint64_t vp, uint64_t unit, tt_name_t name, uint64_t cpu_ns);

typedef struct {
    uint64_t vp, unit;
    uint32_t tid;
} tt_whereabouts_t;

/* Runs before a work_start or work_end is recorded, and may record events. False: it need not run again. */
typedef bool tt_watcher_t(tt_event_type_t type, tt_name_t name);

/* Gives this thread its one watcher. */
tt_whereabouts_t tt_adapter_watch_units_(tt_watcher_t *watcher);

/* Records a user event for another thread. */
void tt_adapter_event_of_(const tt_whereabouts_t *thread, tt_event_type_t type, tt_name_t name, const void *site,
                          uint64_t arg);

/* Records work_start. True: the thread's events are being dropped for want of room. The caller may then skip this
 * unit's work_end and the events that follow at once, and pass their number to its next call of either function. */
bool tt_start_unit_(uint64_t vp, uint64_t unit, uint32_t skipped);
void tt_end_skipping_(uint32_t skipped);

/* For the runtime of release 0.1: if events are being dropped, counts that many more and returns true. */
bool tt_drop_events_(uint32_t count);

/* The process is ending in good order, but without its exit handlers. */
void tt_adapter_exit_(void);

typedef struct {
    uint64_t wall_ns, cpu_ns; /* CLOCK_MONOTONIC, and the thread's CPU time */
} tt_instant_t;

/* When the library was loaded; zeros unless the next is defined. */
tt_instant_t tt_adapter_load_time_(void);

/* The adapters and the runtime define this, so that the records have room for CPU time when they ask for it. */
extern const char tt_wants_cpu_time_ __attribute__((weak));

#pragma GCC visibility pop

/* As the library loads. */
void tt_adapter_note_load(void);

#endif
