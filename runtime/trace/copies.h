/* A process may hold several copies of the library: static in the program or in plugins, and shared. The first to be
 * used owns the run, and the others call into it. They find each other by an ELF note, since a static copy exports
 * no symbol. */
#ifndef TT_TRACE_COPIES_H
#define TT_TRACE_COPIES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <ticktrail/trace.h>

/* Copies of different releases share this, so it grows only at its end. */
typedef struct {
    uint32_t size;
    _Atomic bool owns_run;
    const uint64_t *(*gate)(void); /* NULL while there is no run */
    tt_name_t (*name)(const char *text);
    void (*event)(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site, uint64_t arg);
    uint64_t (*vp_new)(void);
    int (*annotate)(const char *key, const char *value);
    int (*record_cpu_time)(void);
    int (*counters_read)(tt_counters_t *counters);
    void (*snapshot)(tt_name_t reason); /* from release 0.2 */
} tt_copy_t;

extern tt_copy_t tt_this_copy;

/* The copy that owns the run. */
const tt_copy_t *tt_owner(void);

#endif
