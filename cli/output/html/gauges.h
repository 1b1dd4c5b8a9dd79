/* Each gauge's values over time: all of them while they are few, and then the range and the last of each stretch. */
#ifndef TT_CLI_OUTPUT_HTML_GAUGES_H
#define TT_CLI_OUTPUT_HTML_GAUGES_H

#include "analysis/read/event.h"
#include "base/vector.h"

enum { MOST_GAUGES = 64 };

typedef struct {
    uint64_t start, end; /* of its first value and its last */
    uint64_t least, most, last;
} gauge_point_t;

typedef struct {
    const run_t *run;
    uint32_t name, shift;
    VECTOR(gauge_point_t) points;
} gauge_t;

/* All zeros is empty. */
typedef struct {
    gauge_t all[MOST_GAUGES];
    size_t count;
    bool has_more;
} gauges_t;

void gauges_add(gauges_t *gauges, const event_t *event);
void gauges_free(gauges_t *gauges);

#endif
