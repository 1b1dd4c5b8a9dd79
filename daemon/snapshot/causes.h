/* Why a snapshot was taken: the triggers that its run.json lists. */
#ifndef TT_DAEMON_CAUSES_H
#define TT_DAEMON_CAUSES_H

#include "daemon/run/run.h"

#define MOST_CAUSES 16

/* Times are the host's. */
typedef struct {
    firing_t firing; /* without its texts */
    char *rule, *name;
    char run[RUN_NAME_BYTES];
    uint64_t start_ns; /* of that run */
} cause_t;

typedef struct {
    uint64_t merged; /* all of them, listed or not */
    uint32_t count;
    cause_t items[MOST_CAUSES];
} causes_t;

/* Once the list is full, a span takes the place of a shorter one, and a kind that it lacks that of the last. The end
 * of a span that is listed as open completes its entry. */
void causes_add(causes_t *causes, const run_t *run, const firing_t *firing);

/* With times as the run that began at `start_ns` counts them. */
cJSON *causes_describe(const causes_t *causes, uint64_t start_ns);

/* The weightiest in words, to free. */
char *causes_explain(const causes_t *causes);

void causes_free(causes_t *causes);

#endif
