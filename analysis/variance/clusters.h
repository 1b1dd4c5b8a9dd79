/* Sorts pieces into clusters of the same work, and learns how long each takes at best and as a rule. */
#ifndef TT_ANALYSIS_VARIANCE_CLUSTERS_H
#define TT_ANALYSIS_VARIANCE_CLUSTERS_H

#include "analysis/variance/workload.h"
#include "base/map.h"
#include "base/vector.h"

typedef struct {
    float value, weight;
} weighted_t;

/* A fair sample of a series of any length. */
typedef struct {
    VECTOR(weighted_t) kept; /* in ascending order */
    uint64_t seen;
} sample_t;

/* What is usual is learnt from blocks of slices, long enough to even out the kernel's time slices. */
enum { BLOCK_SLICES = 4, BLOCK_NS = 20000000, CLUSTER_LANES = 8 };

typedef struct {
    float work, ns;
    uint32_t slices;
    float last_pace; /* of the block before */
} block_t;

/* A pace is time over work. A piece's work is 1, or its CPU time when that is the workload. */
typedef struct {
    code_t code;
    workload_t workload;
    uint64_t count;
    double fastest;                /* pace of one piece */
    double work, ns;               /* in all its slices */
    double usual;                  /* the pace of its undisturbed blocks; set from its first slice on */
    double jitter;                 /* how much its blocks differ by chance, as a share of that */
    sample_t paces, changes;       /* of blocks; from one block to the next, as a ratio above 1 */
    block_t blocks[CLUSTER_LANES]; /* by lane, as far as they can be told apart */
} cluster_t;

typedef struct {
    map_t groups;
    size_t count;
} clusters_t;

clusters_t clusters_new(void);
void clusters_free(clusters_t *clusters);

/* Makes the next two quicker for this piece, if there is other work to do first. */
void clusters_prefetch(const clusters_t *clusters, const work_t *piece);

/* The same code with the same workload. NULL when there are too many clusters. */
cluster_t *clusters_by_workload(clusters_t *clusters, const work_t *piece);

/* The same code in the same run, whatever it did. */
cluster_t *clusters_by_code(clusters_t *clusters, const work_t *piece);

void cluster_add_slice(cluster_t *cluster, uint32_t lane, double work, double ns);

static inline bool cluster_is_fixed(const cluster_t *cluster)
{
    return cluster->count >= 5;
}

#endif
