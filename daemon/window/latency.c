#include "daemon/window/latency.h"

#include "base/alloc.h"

#include <string.h>

#define DECADE(ns) UINT64_C(ns), 2 * UINT64_C(ns), 5 * UINT64_C(ns)
#define NONE UINT64_MAX

// clang-format off
const uint64_t latency_bounds[32] = {
    DECADE(1000), DECADE(10000), DECADE(100000), DECADE(1000000), DECADE(10000000), DECADE(100000000),
    DECADE(1000000000), UINT64_C(10000000000), NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE};
// clang-format on

latency_t *latency_of(latencies_t *latencies, uid_t uid, const char *name)
{
    limit_t used = {0};
    latency_t *rest = NULL;
    for (size_t i = 0; i < latencies->all.count; i++) {
        latency_t *const known = latencies->all.items[i];
        const bool is_theirs = known->uid == uid;
        if (is_theirs && !strcmp(known->name, name))
            return known;
        if (*known->name)
            used = (limit_t){used.in_all + 1, used.per_user + is_theirs};
        else if (is_theirs)
            rest = known;
    }
    const bool fits = strlen(name) < LATENCY_NAME_BYTES && peer_allowance(uid, latencies->most_names, used);
    if (!fits && rest)
        return rest;
    latency_t *const latency = xcalloc(1, sizeof *latency);
    latency->uid = uid;
    memcpy(latency->name, name, fits ? strlen(name) : 0);
    VECTOR_PUSH(&latencies->all, latency);
    return latency;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const latency_t *)left)->name, ((const latency_t *)right)->name);
}

static void add_counts(cJSON *object, const char *key, const uint64_t *counts, size_t length)
{
    cJSON *const array = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; i < length; i++)
        cJSON_AddItemToArray(array, cJSON_CreateNumber((double)counts[i]));
}

cJSON *latencies_describe(const latencies_t *latencies, const peer_t *peer)
{
    VECTOR(latency_t) shown = {0};
    for (size_t i = 0; i < latencies->all.count; i++)
        if (peer_may_see(peer, latencies->all.items[i]->uid))
            VECTOR_PUSH(&shown, *latencies->all.items[i]);
    VECTOR_SORT(&shown, by_name);
    cJSON *const spans = cJSON_CreateObject();
    add_counts(spans, "bounds_ns", latency_bounds, LATENCY_BOUNDS);
    cJSON *const names = cJSON_AddArrayToObject(spans, "names");
    for (size_t i = 0; i < shown.count; i++) {
        latency_t *const latency = &shown.items[i], *const next = latency + 1;
        if (i + 1 < shown.count && !by_name(latency, next)) {
            for (size_t bucket = 0; bucket <= LATENCY_BOUNDS; bucket++)
                next->counts[bucket] += latency->counts[bucket];
            next->sum_ns += latency->sum_ns;
            continue;
        }
        cJSON *const entry = cJSON_CreateObject();
        cJSON_AddItemToArray(names, entry);
        cJSON_AddStringToObject(entry, "name", latency->name);
        cJSON_AddNumberToObject(entry, "sum_ns", (double)latency->sum_ns);
        add_counts(entry, "counts", latency->counts, LATENCY_BOUNDS + 1);
    }
    VECTOR_FREE(&shown);
    return spans;
}
