#include "analysis/compare/side.h"

#include "base/alloc.h"

#include <string.h>

static uint32_t text_number(side_t *side, const char *text)
{
    return intern(&side->texts, text, strlen(text));
}

static figures_t *figures_for(side_t *side, table_t table, const char *label, const char *request, gate_t gate)
{
    const uint32_t label_number = text_number(side, label), request_number = text_number(side, request);
    uint32_t *const position = map_get(&side->positions, label_number, (uint64_t)request_number * TABLE_COUNT + table);
    if (!*position) {
        const char *const kept = intern_text(&side->texts, label_number);
        VECTOR_PUSH(&side->tables[table],
                    (figures_t){kept, intern_text(&side->texts, request_number), kept, .gate = gate});
        *position = (uint32_t)side->tables[table].count;
    }
    return &side->tables[table].items[*position - 1];
}

static void add_calm(figures_t *figures, uint64_t ns)
{
    moments_add(&figures->calm_ns, ns);
    figures->calm_repeats++;
}

/* A scheduler's ready tasks wait for the program's own workers, which is no other program's doing. */
static uint64_t crowded_ns(const summary_t *summary)
{
    if (!summary->path)
        return 0;
    const bool is_own_queue = summary->totals->has_scheduler && !summary->totals->kernel;
    return summary->path->ns[SEGMENT_OFF_CPU] + (is_own_queue ? 0 : summary->path->ns[SEGMENT_READY]);
}

static void add_totals(side_t *side, const summary_t *summary)
{
    figures_t *const wall = figures_for(side, TABLE_TOTALS, "wall", "", GATE_WALL);
    moments_add(&wall->ns, summary->wall_ns);
    add_calm(wall, elapsed(crowded_ns(summary), summary->wall_ns));
    for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
        if (summary->measured[phase] && summary->measured[PHASE_WORK])
            moments_add(
                &figures_for(side, TABLE_TOTALS, phase_names[phase].key, "", phase == PHASE_WORK ? GATE_CPU : GATE_NONE)
                     ->ns,
                summary->ns[phase]);
    if (summary->path)
        moments_add(&figures_for(side, TABLE_TOTALS, "longest_chain", "", GATE_CHAIN)->ns, summary->serial_ns);
}

static void add_functions(side_t *side, const profile_t *profile)
{
    for (size_t i = 0; i < profile->functions[IN_ALL].count; i++) {
        const code_row_t *const row = profile->functions[IN_ALL].items[i];
        if (!row->self_ns[IN_ALL])
            continue;
        figures_t *const figures = figures_for(side, TABLE_FUNCTIONS, row->frame->function,
                                               profile->programs.count > 1 ? row->program : "", GATE_FUNCTIONS);
        moments_add(&figures->ns, row->self_ns[IN_ALL]);
    }
    side->table_ns[TABLE_FUNCTIONS] += profile->sampled_ns[IN_ALL];
}

static void add_entries(side_t *side, const summary_t *summary, table_t table)
{
    const bool are_sites = table == TABLE_SITES;
    const entries_t *const entries = are_sites ? &summary->sites : &summary->spans;
    for (size_t i = 0; i < entries->count; i++) {
        const entry_t *const entry = &entries->items[i];
        const sums_t *const sums = &entry->sums;
        if (!entry_has_figures(entry))
            continue;
        figures_t *const figures =
            figures_for(side, table, entry->label, entry->request, are_sites ? GATE_SITES : GATE_SPANS);
        if (are_sites && entry->site) {
            figures->line = entry->site->line;
            figures->is_raw = *entry->site->raw && !entry->site->function;
            if (entry->site->function)
                figures->function = intern_text(&side->texts, text_number(side, entry->site->function));
        }
        moments_add(&figures->ns, sums->total_ns);
        if (!are_sites && sums_have_counter(sums, summary->cpu_time))
            add_calm(figures, sums->counters[summary->cpu_time] + sums->blocked_ns);
        figures->has_count = true;
        figures->count += sums->count;
        figures->has_blocked |= sums->knows_blocked;
        figures->blocked_ns += sums->blocked_ns;
        side->table_ns[table] += are_sites ? sums->total_ns : sums->self_ns;
    }
}

void side_add(side_t *side, const summary_t *summary)
{
    if (!side->repeats++) {
        side->title = xstrdup(summary->title);
        side->positions = MAP_OF(uint32_t);
    }
    side->period_ns = max_u64(side->period_ns, summary->totals->period_ns);
    side->has_kernel |= summary->totals->kernel != KERNEL_NONE;
    side->has_scheduler |= summary->totals->has_scheduler;
    side->wall_ns += summary->wall_ns;
    side->crowded_ns += crowded_ns(summary);
    add_totals(side, summary);
    add_functions(side, &summary->profile);
    add_entries(side, summary, TABLE_SITES);
    add_entries(side, summary, TABLE_SPANS);
}

void side_free(side_t *side)
{
    for (size_t table = 0; table < TABLE_COUNT; table++)
        VECTOR_FREE(&side->tables[table]);
    map_free(&side->positions);
    intern_free(&side->texts);
    free(side->title);
}
