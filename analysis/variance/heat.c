#include "analysis/variance/heat.h"

#include "base/alloc.h"

#include <math.h>

#define RECENT_NS 1e9

static bool is_after(const heat_row_t *a, const heat_row_t *b)
{
    return a->run != b->run ? a->run->index > b->run->index : a->core > b->core;
}

heat_row_t *heat_add_row(heat_t *heat, const run_t *run, uint32_t core)
{
    heat_row_t *const row = xcalloc(1, sizeof *row);
    row->run = run;
    row->core = core;
    size_t at = heat->rows.count;
    VECTOR_PUSH(&heat->rows, row);
    for (; at > 0 && is_after(heat->rows.items[at - 1], row); at--)
        heat->rows.items[at] = heat->rows.items[at - 1];
    return heat->rows.items[at] = row;
}

static void halve(float *columns)
{
    for (size_t i = 0; i < HEAT_COLUMNS; i++)
        columns[i] = i < HEAT_COLUMNS / 2 ? columns[2 * i] + columns[2 * i + 1] : 0;
}

void heat_add(heat_t *heat, heat_row_t *row, const verdict_t *slice)
{
    const double performance = slice->best_ns / slice->ns;
    row->recent +=
        (row->recent > 0 ? fmin(1, (double)(slice->end - slice->start) / RECENT_NS) : 1) * (performance - row->recent);
    if (slice->end <= heat->start_ns)
        return;
    const uint64_t start = slice->start > heat->start_ns ? slice->start - heat->start_ns : 0,
                   end = slice->end - heat->start_ns;
    for (; (end - 1) / heat->column_ns >= HEAT_COLUMNS; heat->column_ns *= 2) {
        for (size_t i = 0; i < heat->rows.count; i++) {
            halve(heat->rows.items[i]->best_ns);
            halve(heat->rows.items[i]->spent_ns);
        }
    }
    for (uint64_t column = start / heat->column_ns; column <= (end - 1) / heat->column_ns; column++) {
        const window_t covered = {column * heat->column_ns, (column + 1) * heat->column_ns};
        const double ns = slice->ns * (double)window_overlap(covered, start, end) / (double)(slice->end - slice->start);
        row->best_ns[column] += (float)(ns * performance);
        row->spent_ns[column] += (float)ns;
    }
}

void heat_free(heat_t *heat)
{
    for (size_t i = 0; i < heat->rows.count; i++)
        free(heat->rows.items[i]);
    VECTOR_FREE(&heat->rows);
}
