#include "cli/variance/clusters.h"

#include <math.h>

enum { MOST_CLUSTERS = 1 << 16, SAMPLE_SIZE = 128, SAME_WITHIN_ONE_IN = 50 };

/* Pieces of one code and one kind of workload. */
typedef struct {
    cluster_t *latest;
} group_t;

clusters_t clusters_new(void)
{
    return (clusters_t){MAP_OF(group_t), MAP_OF(cluster_t)};
}

void clusters_free(clusters_t *clusters)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&clusters->clusters, entry));) {
        cluster_t *const cluster = entry->value;
        VECTOR_FREE(&cluster->paces.kept);
        VECTOR_FREE(&cluster->changes.kept);
    }
    map_free(&clusters->groups);
    map_free(&clusters->clusters);
}

static bool is_full(const clusters_t *clusters)
{
    return clusters->clusters.count >= MOST_CLUSTERS;
}

static group_t *group_of(clusters_t *clusters, const piece_t *piece)
{
    const code_t code = piece->code;
    const uint64_t a = (uint64_t)code.name << 32 | code.kind << 2 | piece->workload,
                   b = (uint64_t)code.from_site << 32 | code.to_site;
    return is_full(clusters) ? map_find(&clusters->groups, a, b) : map_get(&clusters->groups, a, b);
}

static cluster_t *find_or_add(clusters_t *clusters, const group_t *group, uint64_t key, const piece_t *piece)
{
    cluster_t *cluster = map_find(&clusters->clusters, (uintptr_t)group, key);
    if (!cluster && !is_full(clusters)) {
        cluster = map_get(&clusters->clusters, (uintptr_t)group, key);
        *cluster = (cluster_t){piece->code, piece->workload, piece->size, .fastest = INFINITY};
    }
    return cluster;
}

/* Time grows in step with CPU time, so there all sizes can be compared, by their pace. */
static bool fits(const cluster_t *cluster, uint64_t size)
{
    return cluster &&
           (cluster->workload == WORKLOAD_CPU_TIME ||
            (size > cluster->size ? size - cluster->size : cluster->size - size) <= cluster->size / SAME_WITHIN_ONE_IN);
}

/* Clusters are filed under steps of 2%, so a size can only fit that of its own step or of the next on either side. */
cluster_t *clusters_by_workload(clusters_t *clusters, const piece_t *piece)
{
    group_t *const group = group_of(clusters, piece);
    if (!group || fits(group->latest, piece->size))
        return group ? group->latest : NULL;
    const uint64_t step = piece->size ? 1 + (uint64_t)(log((double)piece->size) / log1p(1.0 / SAME_WITHIN_ONE_IN)) : 1;
    const uint64_t nearest_first[] = {step, step - 1, step + 1};
    for (size_t i = 0; i < 3; i++) {
        cluster_t *const cluster = map_find(&clusters->clusters, (uintptr_t)group, nearest_first[i]);
        if (fits(cluster, piece->size))
            return group->latest = cluster;
    }
    return group->latest = find_or_add(clusters, group, step, piece);
}

cluster_t *clusters_by_code(clusters_t *clusters, const piece_t *piece)
{
    const group_t *const group = group_of(clusters, piece);
    return group ? find_or_add(clusters, group, piece->run->index, piece) : NULL;
}

/* Reservoir sampling, with a hash for chance so that the same input gives the same answer. */
static void sample_add(sample_t *sample, float value)
{
    uint64_t chance = ++sample->seen * UINT64_C(0x9e3779b97f4a7c15);
    chance = (chance ^ chance >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    size_t at = (size_t)((chance ^ chance >> 32) % sample->seen);
    if (sample->kept.count < SAMPLE_SIZE) {
        at = sample->kept.count;
        VECTOR_PUSH(&sample->kept, value);
    } else if (at >= SAMPLE_SIZE) {
        return;
    }
    float *const kept = sample->kept.items;
    for (; at > 0 && kept[at - 1] > value; at--)
        kept[at] = kept[at - 1];
    for (; at + 1 < sample->kept.count && kept[at + 1] < value; at++)
        kept[at] = kept[at + 1];
    kept[at] = value;
}

void cluster_add_slice(cluster_t *cluster, uint32_t lane, double work, double ns)
{
    cluster->work += work;
    cluster->ns += ns;
    block_t *const block = &cluster->blocks[lane % CLUSTER_LANES];
    block->work += (float)work;
    block->ns += (float)ns;
    if (++block->slices < BLOCK_SLICES && block->ns < (float)BLOCK_NS)
        return;
    const float pace = block->ns / block->work, last = block->last_pace;
    sample_add(&cluster->paces, pace);
    if (last > 0)
        sample_add(&cluster->changes, pace > last ? pace / last : last / pace);
    *block = (block_t){.last_pace = pace};
}

/* The lower quartile, which stays put even if most of the run was slow. */
double cluster_usual(const cluster_t *cluster)
{
    const size_t count = cluster->paces.kept.count;
    return count ? cluster->paces.kept.items[count / 4] : cluster->ns / cluster->work;
}

/* The median change between neighbours is about one standard deviation, and a lasting slowdown hardly moves it. */
double cluster_jitter(const cluster_t *cluster)
{
    const size_t count = cluster->changes.kept.count;
    return count ? cluster->changes.kept.items[(count - 1) / 2] - 1 : 0;
}
