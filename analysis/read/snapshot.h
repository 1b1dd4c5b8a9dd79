/* What run.json says of the flight recorder's snapshots. */
#ifndef TT_ANALYSIS_READ_SNAPSHOT_H
#define TT_ANALYSIS_READ_SNAPSHOT_H

#include "analysis/read/window.h"

#include <cjson/cJSON.h>

/* run.json's `snapshot`; or NULL. */
const cJSON *snapshot_in(const cJSON *info);

/* A count or a time of a snapshot or a trigger; 0 if there is none. */
uint64_t snapshot_number(const cJSON *object, const char *key);

/* Where its events are complete, in the run's own time. */
window_t snapshot_window(const cJSON *snapshot);

/* The first of its triggers, which are linked by `next`; or NULL. */
const cJSON *snapshot_triggers(const cJSON *snapshot);

/* Those that the list has no room for included. */
uint64_t snapshot_trigger_count(const cJSON *snapshot);

/* "request>20ms", "mark cache_miss", "the program died". To be freed. */
char *trigger_words(const cJSON *trigger);

#endif
