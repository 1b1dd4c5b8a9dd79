/* Histograms of spans' lengths, by user and name, since the collector started. */
#ifndef TT_DAEMON_LATENCY_H
#define TT_DAEMON_LATENCY_H

#include "base/vector.h"
#include "daemon/io/peer.h"

#include <cjson/cJSON.h>

#define LATENCY_BOUNDS 22
#define LATENCY_NAME_BYTES 128

/* The upper bounds, inclusive, filled up to a power of two. */
extern const uint64_t latency_bounds[32];

typedef struct {
    uint64_t counts[LATENCY_BOUNDS + 1];
    unsigned __int128 sum_ns;
    uid_t uid;
    char name[LATENCY_NAME_BYTES]; /* "" gathers a user's names past the bound */
} latency_t;

typedef struct {
    limit_t most_names;
    VECTOR(latency_t *) all;
} latencies_t;

/* Slow: remember the result, which lasts as long as the collector. */
latency_t *latency_of(latencies_t *latencies, uid_t uid, const char *name);

static inline void latency_add(latency_t *latency, uint64_t ns)
{
    uint32_t bucket = 0;
    for (uint32_t step = 16; step; step /= 2)
        bucket += (latency_bounds[bucket + step - 1] < ns) * step;
    latency->counts[bucket]++;
    latency->sum_ns += ns;
}

/* The status document's `spans`: those that the peer may see, added up by name. */
cJSON *latencies_describe(const latencies_t *latencies, const peer_t *peer);

#endif
