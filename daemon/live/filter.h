/* Which runs and events a reader wants. Values of one key are alternatives; keys must all hold. */
#ifndef TT_DAEMON_FILTER_H
#define TT_DAEMON_FILTER_H

#include "daemon/encode/event.h"

#include <cjson/cJSON.h>

#define FILTER_MOST_VALUES 64

typedef struct {
    size_t count; /* 0: anything */
    struct {
        uint64_t least, most;
    } range[FILTER_MOST_VALUES];
} ranges_t;

/* Each is a whole text, or a beginning followed by `*`. */
typedef struct {
    size_t count; /* 0: anything */
    char *pattern[FILTER_MOST_VALUES];
} patterns_t;

typedef struct {
    patterns_t runs, names;
    ranges_t cores, vps, args;
    uint64_t types; /* bit N: type N; 0: any */
    bool selects_events;
    bool run_lines; /* they pass whatever else is selected */
    bool wall;
} filter_t;

/* Returns NULL, or the key whose value is wrong. filter_free() is due either way. */
const char *filter_parse(filter_t *filter, const cJSON *request);
void filter_free(filter_t *filter);

bool patterns_match(const patterns_t *patterns, const char *text);

/* A `lost` line passes every filter but the core's, since what it stands for might have. */
bool filter_passes(const filter_t *filter, const event_t *event);

#endif
