/* Sums a lane's pieces into slices of a few milliseconds, and holds those back while their clusters learn. */
#ifndef TT_ANALYSIS_VARIANCE_SLICES_H
#define TT_ANALYSIS_VARIANCE_SLICES_H

#include "analysis/variance/clusters.h"

#define SLICE_NS UINT64_C(5000000)

/* One cluster's pieces in one slice. `work`, `ns` and `off_ns` count each piece by the share that is its own. */
typedef struct {
    cluster_t *cluster;
    float work, ns, off_ns;
    uint32_t lane;
    uint64_t start, end; /* of the slice; `end` is 0 but in its last cell */
} cell_t;

typedef struct {
    cluster_t *cluster;
    double work, ns, off_ns;
} open_cell_t;

/* The slice that a lane is filling. */
typedef struct {
    uint32_t lane;
    uint64_t start, end;
    bool within; /* the window */
    VECTOR(open_cell_t) cells;
    VECTOR(uint32_t) slots; /* a hash table of the cells, from 1, by cluster; unlike map_t, it empties for free */
} open_slice_t;

/* A slice, set against what its clusters have shown by now. Only fixed workloads count. */
typedef struct {
    uint32_t lane;
    uint64_t start, end;
    double ns, off_ns;
    double best_ns, usual_ns, limit_ns; /* the same work at its fastest; as a rule; at most, unless it is slow */
    double jitter_ns;
    double covered_ns[WORKLOAD_NONE];
    const cluster_t *worst; /* the one that lost the most; NULL if none lost any */
} verdict_t;

/* Closed slices, oldest first. Starts as zeros. */
typedef struct {
    VECTOR(cell_t) cells;
    size_t first;
} backlog_t;

/* `work` and `ns` are the piece's, as its cluster measures them. */
void slice_add(open_slice_t *slice, backlog_t *backlog, cluster_t *cluster, const work_t *piece, double work, double ns,
               bool within);
void slice_close(open_slice_t *slice, backlog_t *backlog);

/* At 10 MB, which takes up twice that before it is compacted. */
static inline bool backlog_is_full(const backlog_t *backlog)
{
    return backlog->cells.count - backlog->first >= 1 << 18;
}

/* Takes the oldest slice if it started before `due`, or if the backlog is full. */
bool backlog_take(backlog_t *backlog, uint64_t due, double threshold, verdict_t *verdict);

#endif
