#include "analysis/variance/slices.h"

#include <math.h>
#include <string.h>

/* Enough that slices which only jitter stay below their limit on average. */
#define TOLERATED_JITTERS 2

static uint32_t *slot_of(const open_slice_t *slice, const cluster_t *cluster)
{
    const size_t mask = slice->slots.count - 1;
    size_t at = (size_t)((uintptr_t)cluster * UINT64_C(0x9e3779b97f4a7c15) >> 40) & mask;
    while (slice->slots.items[at] && slice->cells.items[slice->slots.items[at] - 1].cluster != cluster)
        at = (at + 1) & mask;
    return &slice->slots.items[at];
}

static void index_cells(open_slice_t *slice, size_t slots)
{
    slice->slots.count = 0;
    (void)VECTOR_AT(&slice->slots, slots - 1);
    for (uint32_t i = 0; i < slice->cells.count; i++)
        *slot_of(slice, slice->cells.items[i].cluster) = i + 1;
}

static open_cell_t *cell_of(open_slice_t *slice, cluster_t *cluster)
{
    if (slice->cells.count * 2 >= slice->slots.count)
        index_cells(slice, slice->slots.count ? slice->slots.count * 4 : 16);
    uint32_t *const slot = slot_of(slice, cluster);
    if (!*slot) {
        VECTOR_PUSH(&slice->cells, (open_cell_t){.cluster = cluster});
        *slot = (uint32_t)slice->cells.count;
    }
    return &slice->cells.items[*slot - 1];
}

void slice_add(open_slice_t *slice, backlog_t *backlog, cluster_t *cluster, const work_t *piece, double work, double ns,
               bool within)
{
    if (piece->end > slice->start + SLICE_NS || within != slice->within)
        slice_close(slice, backlog);
    /* What is the piece's own may lie anywhere in it, but an outer span must not smear the slice over its whole length.
     */
    const uint64_t start = piece->end - piece->own_ns;
    if (slice->cells.count == 0 || start < slice->start)
        slice->start = start;
    if (slice->cells.count == 0 || piece->end > slice->end)
        slice->end = piece->end;
    slice->within = within;
    cluster->count++;
    if (ns < cluster->fastest * work)
        cluster->fastest = ns / work;
    const double share = (double)piece->own_ns / (double)piece->ns;
    open_cell_t *const cell = cell_of(slice, cluster);
    cell->work += share * work;
    cell->ns += share * ns;
    cell->off_ns += share * (double)piece->off_ns;
}

void slice_close(open_slice_t *slice, backlog_t *backlog)
{
    for (size_t i = 0; i < slice->cells.count; i++) {
        const open_cell_t *const cell = &slice->cells.items[i];
        cluster_add_slice(cell->cluster, slice->lane, cell->work, cell->ns);
        if (slice->within)
            VECTOR_PUSH(&backlog->cells,
                        (cell_t){cell->cluster, (float)cell->work, (float)cell->ns, (float)cell->off_ns, slice->lane,
                                 slice->start, i + 1 == slice->cells.count ? slice->end : 0});
    }
    slice->cells.count = slice->slots.count = 0;
}

static double weigh(verdict_t *verdict, const cell_t *cell, double threshold)
{
    const cluster_t *const cluster = cell->cluster;
    const double usual_ns = cell->work * cluster->usual, jitter = cluster->jitter;
    verdict->ns += cell->ns;
    verdict->off_ns += cell->off_ns;
    verdict->best_ns += fmin(cell->work * cluster->fastest, cell->ns);
    verdict->usual_ns += usual_ns;
    verdict->jitter_ns += usual_ns * jitter;
    verdict->limit_ns += usual_ns * fmax(1 / threshold, 1 + TOLERATED_JITTERS * jitter);
    verdict->covered_ns[cluster->workload] += cell->ns;
    return cell->ns - usual_ns;
}

bool backlog_take(backlog_t *backlog, uint64_t due, double threshold, verdict_t *verdict)
{
    if (backlog->first == backlog->cells.count ||
        (!backlog_is_full(backlog) && backlog->cells.items[backlog->first].start >= due))
        return false;
    *verdict = (verdict_t){0};
    for (double most_lost = 0; verdict->end == 0;) {
        const cell_t *const cell = &backlog->cells.items[backlog->first++];
        const double lost = cluster_is_fixed(cell->cluster) ? weigh(verdict, cell, threshold) : 0;
        if (lost > most_lost) {
            most_lost = lost;
            verdict->worst = cell->cluster;
        }
        verdict->lane = cell->lane;
        verdict->start = cell->start;
        verdict->end = cell->end;
    }
    if (backlog->first * 2 >= backlog->cells.count) {
        backlog->cells.count -= backlog->first;
        memmove(backlog->cells.items, backlog->cells.items + backlog->first, backlog->cells.count * sizeof(cell_t));
        backlog->first = 0;
    }
    return true;
}
