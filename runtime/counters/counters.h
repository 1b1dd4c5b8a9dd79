/* The counters that each event carries. Everything but tt_counters_setup() is safe in a signal handler. */
#ifndef TT_COUNTERS_H
#define TT_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <ticktrail/trace.h>

#define TT_MAX_COUNTER_REQUESTS 8

/* What run.json says of one counter. The texts last as long as the process. */
typedef struct {
    const char *name;
    const char *method; /* NULL: it was asked for and cannot be had */
    const char *note;   /* why not, or a caveat; may be NULL */
} tt_counter_info_t;

typedef struct {
    uint32_t columns; /* the first entries, in the order of tt_counters_sample()'s values */
    uint32_t entries; /* with the refused ones after them */
    tt_counter_info_t info[TT_MAX_COUNTER_REQUESTS];
} tt_counter_set_t;

/* What the counters need from the library around them. All must be safe in a signal handler. */
typedef struct {
    void (*counter_failed)(uint32_t column, const char *note); /* on some thread; once for each column */
    bool (*in_signal_handler)(void);
    void (*say)(const char *first, ...); /* one line, of the strings up to a NULL */
} tt_counter_host_t;

/* Reads TICKTRAIL_COUNTERS and TICKTRAIL_COUNTER_METHOD and tries the counters. Once, as the library loads. */
const tt_counter_set_t *tt_counters_setup(const tt_counter_host_t *host);

/* What the set would be with sampled CPU time, as tt_record_cpu_time() describes. False if it should stay as it is. */
bool tt_counters_offer_cpu_time(tt_counter_set_t *longer);

/* Takes up that offer. */
void tt_counters_add_cpu_time(void);

/* Stores a reading of some thread's CPU clock, unless it is 0 or has no column. Returns a mask, as below. */
uint32_t tt_counters_put_cpu_time(uint64_t ns, uint64_t values[TT_MAX_COUNTERS]);

/* Whether the set has `task-clock`, sampled or not. */
bool tt_counters_have_cpu_time(void);

/* Reads this thread's running totals, opening its counters if need be; sampled CPU time only on request. Returns a
 * mask: bit i says that values[i] is a measurement. The caller saves errno. */
uint32_t tt_counters_sample(bool with_cpu_time, uint64_t values[TT_MAX_COUNTERS]);

/* Does the work of tt_counters_read(). `tid` is 0 outside a run: a fork may have gone unseen, so it gives times alone.
 */
void tt_counters_update(tt_counters_t *counters, uint32_t tid);

/* In a forked child, before its first sample: what is open counts the parent's threads. */
void tt_counters_after_fork(void);

#endif
