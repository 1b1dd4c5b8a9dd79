#include "analysis/variance/clusters.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

enum { MOST_CLUSTERS = 1 << 16, SAMPLE_SIZE = 128, SAME_WITHIN_ONE_IN = 50 };

typedef struct {
    uint64_t key;
    cluster_t *cluster;
} member_t;

/* The clusters of one code and one kind of workload, by ascending key. */
typedef VECTOR(member_t) group_t;

clusters_t clusters_new(void)
{
    return (clusters_t){.groups = MAP_OF(group_t)};
}

void clusters_free(clusters_t *clusters)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&clusters->groups, entry));) {
        group_t *const group = entry->value;
        for (size_t i = 0; i < group->count; i++) {
            VECTOR_FREE(&group->items[i].cluster->paces.kept);
            VECTOR_FREE(&group->items[i].cluster->changes.kept);
            free(group->items[i].cluster);
        }
        VECTOR_FREE(group);
    }
    map_free(&clusters->groups);
}

static size_t first_at_least(const group_t *group, uint64_t key)
{
    size_t first = 0;
    for (size_t count = group->count; count > 0; count /= 2)
        first += group->items[first + count / 2].key < key ? count - count / 2 : 0;
    return first;
}

static uint64_t kind_key(const work_t *piece)
{
    return (uint64_t)piece->code.name << 32 | piece->code.kind << 2 | piece->workload;
}

static uint64_t sites_key(const work_t *piece)
{
    return (uint64_t)piece->code.from_site << 32 | piece->code.to_site;
}

void clusters_prefetch(const clusters_t *clusters, const work_t *piece)
{
    const map_t *const groups = &clusters->groups;
    if (groups->count)
        __builtin_prefetch(&groups->slots[map_home(groups, kind_key(piece), sites_key(piece))]);
}

/* The piece's cluster whose key is nearest, if it is within `slack`; or else a new one. */
static cluster_t *find_or_add(clusters_t *clusters, const work_t *piece, uint64_t key, uint64_t slack)
{
    const code_t code = piece->code;
    const uint64_t a = kind_key(piece), b = sites_key(piece);
    const bool is_full = clusters->count == MOST_CLUSTERS;
    group_t *const group = is_full ? map_find(&clusters->groups, a, b) : map_get(&clusters->groups, a, b);
    if (!group)
        return NULL;
    const size_t at = first_at_least(group, key);
    const uint64_t up = at < group->count ? group->items[at].key - key : UINT64_MAX;
    const uint64_t down = at > 0 ? key - group->items[at - 1].key : UINT64_MAX;
    if (up <= slack || down <= slack)
        return group->items[at - (down < up)].cluster;
    if (is_full)
        return NULL;
    const member_t member = {key, xcalloc(1, sizeof(cluster_t))};
    *member.cluster = (cluster_t){code, piece->workload, .fastest = INFINITY};
    clusters->count++;
    VECTOR_PUSH(group, member);
    memmove(group->items + at + 1, group->items + at, (group->count - 1 - at) * sizeof member);
    group->items[at] = member;
    return member.cluster;
}

/* Time grows in step with CPU time, so there all sizes can be compared, by their pace. */
cluster_t *clusters_by_workload(clusters_t *clusters, const work_t *piece)
{
    const uint64_t size = piece->workload == WORKLOAD_CPU_TIME ? 0 : piece->size;
    return find_or_add(clusters, piece, size, size / SAME_WITHIN_ONE_IN);
}

cluster_t *clusters_by_code(clusters_t *clusters, const work_t *piece)
{
    return find_or_add(clusters, piece, piece->run->index, 0);
}

/* Reservoir sampling, with a hash for chance so that the same input gives the same answer. */
static void sample_add(sample_t *sample, weighted_t item)
{
    uint64_t chance = ++sample->seen * UINT64_C(0x9e3779b97f4a7c15);
    chance = (chance ^ chance >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    size_t at = (size_t)((chance ^ chance >> 32) % sample->seen);
    if (sample->kept.count < SAMPLE_SIZE) {
        at = sample->kept.count;
        VECTOR_PUSH(&sample->kept, item);
    } else if (at >= SAMPLE_SIZE) {
        return;
    }
    weighted_t *const kept = sample->kept.items;
    for (; at > 0 && kept[at - 1].value > item.value; at--)
        kept[at] = kept[at - 1];
    for (; at + 1 < sample->kept.count && kept[at + 1].value < item.value; at++)
        kept[at] = kept[at + 1];
    kept[at] = item;
}

static float sample_quantile(const sample_t *sample, double share)
{
    double total = 0;
    for (size_t i = 0; i < sample->kept.count; i++)
        total += sample->kept.items[i].weight;
    size_t at = 0;
    for (double below = 0; at + 1 < sample->kept.count && (below += sample->kept.items[at].weight) < share * total;)
        at++;
    return sample->kept.items[at].value;
}

/* The lower quartile by work done stays put even if most of the run was slow. The median change between neighbours
 * is about one standard deviation, and a lasting slowdown hardly moves it. */
static void learn(cluster_t *cluster, block_t *block)
{
    const float pace = block->ns / block->work, last = block->last_pace;
    sample_add(&cluster->paces, (weighted_t){pace, block->work});
    cluster->usual = sample_quantile(&cluster->paces, 0.25);
    if (last > 0) {
        sample_add(&cluster->changes, (weighted_t){pace > last ? pace / last : last / pace, 1});
        cluster->jitter = sample_quantile(&cluster->changes, 0.5) - 1;
    }
    *block = (block_t){.last_pace = pace};
}

void cluster_add_slice(cluster_t *cluster, uint32_t lane, double work, double ns)
{
    cluster->work += work;
    cluster->ns += ns;
    block_t *const block = &cluster->blocks[lane % CLUSTER_LANES];
    block->work += (float)work;
    block->ns += (float)ns;
    if (++block->slices == BLOCK_SLICES || block->ns >= (float)BLOCK_NS)
        learn(cluster, block);
    else if (cluster->paces.seen == 0)
        cluster->usual = cluster->ns / cluster->work;
}
