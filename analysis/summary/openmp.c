#include "analysis/summary/rules.h"

/* An uneven loop is worth a finding if it would gain this much of its own time, and of the run's. */
enum { LEAST_LOOP_PERCENT = 15, LEAST_RUN_PERCENT = 5, MOST_BLAMED_LOOPS = 2 };

/* A compiler may copy a directive's call, so places go by their lines. */
static int compare_places(const site_t *a, const site_t *b)
{
    const int order = strcmp(a->label, b->label);
    return order ? order : strcmp(a->file ? a->file : "", b->file ? b->file : "");
}

static int by_region_place(const void *left, const void *right)
{
    const site_t *const a = ((const region_row_t *)left)->site, *const b = ((const region_row_t *)right)->site;
    return compare_places(a, b) ? compare_places(a, b) : strcmp(a->raw, b->raw);
}

static int by_time(const void *left, const void *right)
{
    const region_row_t *const a = left, *const b = right;
    return a->sums.total_ns != b->sums.total_ns ? COMPARE(b->sums.total_ns, a->sums.total_ns) : by_region_place(a, b);
}

static void merge_region(region_sums_t *into, const region_sums_t *from)
{
    into->count += from->count;
    into->total_ns += from->total_ns;
    into->mean_ns += from->mean_ns;
    into->most_ns += from->most_ns;
    into->chain_ns += from->chain_ns;
    into->skew_ns += from->skew_ns;
    into->threads = (uint32_t)max_u64(into->threads, from->threads);
}

static void add_regions(summary_t *summary, const map_t *all)
{
    openmp_summary_t *const openmp = &summary->openmp;
    for (const map_entry_t *entry = NULL; (entry = map_next(all, entry));)
        VECTOR_PUSH(&openmp->regions, (region_row_t){.site = input_site(summary->tally->input, (uint32_t)entry->a),
                                                     .sums = *(const region_sums_t *)entry->value});
    VECTOR_SORT(&openmp->regions, by_region_place);
    region_row_t *const rows = openmp->regions.items;
    size_t kept = 0;
    for (size_t i = 0; i < openmp->regions.count; i++) {
        if (kept && compare_places(rows[kept - 1].site, rows[i].site) == 0)
            merge_region(&rows[kept - 1].sums, &rows[i].sums);
        else
            rows[kept++] = rows[i];
        region_row_t *const row = &rows[kept - 1];
        row->parallel = share_of(row->sums.mean_ns, row->sums.total_ns);
        row->load_balance = row->sums.most_ns ? share_of(row->sums.mean_ns, row->sums.most_ns) : 1;
        row->serialisation = row->sums.chain_ns ? share_of(row->sums.most_ns, row->sums.chain_ns) : 1;
        row->transfer = share_of(row->sums.chain_ns, row->sums.total_ns);
    }
    openmp->regions.count = kept;
    VECTOR_SORT(&openmp->regions, by_time);
}

typedef struct {
    loop_row_t row;
    uint32_t run;
} loop_part_t;

static int compare_loops(const loop_row_t *a, const loop_row_t *b)
{
    const int order = compare_places(a->site, b->site);
    return order ? order : COMPARE(a->schedule, b->schedule);
}

static int by_loop_and_run(const void *left, const void *right)
{
    const loop_part_t *const a = left, *const b = right;
    const int order = compare_loops(&a->row, &b->row);
    return order ? order : a->run != b->run ? COMPARE(a->run, b->run) : strcmp(a->row.site->raw, b->row.site->raw);
}

static int by_gain(const void *left, const void *right)
{
    const loop_row_t *const a = left, *const b = right;
    return a->gain_ns != b->gain_ns ? COMPARE(b->gain_ns, a->gain_ns) : compare_loops(a, b);
}

static void merge_loop(loop_sums_t *into, const loop_sums_t *from)
{
    into->count += from->count;
    into->work_ns += from->work_ns;
    into->mean_ns += from->mean_ns;
    into->most_ns += from->most_ns;
    into->phase_work_ns += from->phase_work_ns;
    into->phase_ns += from->phase_ns;
    into->evened_ns += from->evened_ns;
}

/* Only the kernel's events say that the program could not have had a second core. */
static uint64_t usable_cores(const summary_t *summary)
{
    return max_u64(summary->cores, summary->totals->cpus ? 1 : 2);
}

/* With more threads than cores, a phase lasts as long as its work takes, however that is shared. */
static uint64_t gain_of(const summary_t *summary, const loop_sums_t *sums)
{
    return elapsed(max_u64(sums->evened_ns, sums->phase_work_ns / usable_cores(summary)), sums->phase_ns);
}

/* The loop of a `parallel for` is in a function that the compiler made, and may have the line of the `for`. */
static const site_t *place_of_loop(const site_t *site, const site_t *region)
{
    const bool is_combined =
        site->file && region->file && strcmp(site->file, region->file) == 0 && site->line - region->line <= 1;
    return is_combined ? region : site;
}

static void add_loops(summary_t *summary, const map_t *all)
{
    VECTOR(loop_part_t) parts = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(all, entry));) {
        const openmp_loop_t *const loop = entry->value;
        const site_t *const region = input_site(summary->tally->input, loop->region);
        const site_t *const site = input_site(summary->tally->input, loop->site);
        VECTOR_PUSH(&parts, (loop_part_t){{site, region, loop->schedule, loop->chunk, loop->sums, 0}, loop->run});
    }
    VECTOR_SORT(&parts, by_loop_and_run);
    uint64_t run_gain_ns = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const loop_part_t *const part = &parts.items[i];
        const bool is_new = !i || compare_loops(&part[-1].row, &part->row) != 0;
        if (is_new)
            VECTOR_PUSH(&summary->openmp.loops, part->row);
        loop_row_t *const row = VECTOR_LAST(&summary->openmp.loops);
        if (!is_new)
            merge_loop(&row->sums, &part->row.sums);
        if (part->row.region->line && (!row->region->line || compare_places(part->row.region, row->region) < 0))
            row->region = part->row.region;
        run_gain_ns = (is_new || part[-1].run != part->run ? 0 : run_gain_ns) + gain_of(summary, &part->row.sums);
        row->gain_ns = min_u64(max_u64(row->gain_ns, run_gain_ns), summary->wall_ns);
    }
    VECTOR_FREE(&parts);
    for (size_t i = 0; i < summary->openmp.loops.count; i++) {
        loop_row_t *const row = &summary->openmp.loops.items[i];
        row->site = place_of_loop(row->site, row->region);
    }
    VECTOR_SORT(&summary->openmp.loops, by_gain);
}

void summary_add_openmp(summary_t *summary)
{
    const openmp_t *const openmp = model_openmp(summary->tally->model);
    add_regions(summary, &openmp->regions);
    add_loops(summary, &openmp->loops);
}

void openmp_summary_free(openmp_summary_t *openmp)
{
    VECTOR_FREE(&openmp->regions);
    VECTOR_FREE(&openmp->loops);
}

char *loop_schedule(const loop_row_t *loop)
{
    return loop->chunk ? xprintf("%s,%llu", loop->schedule->kind, (unsigned long long)loop->chunk)
                       : xstrdup(loop->schedule->kind);
}

/* The wall time, less what the regions lost beyond their chains of useful time while their threads had no core. */
static uint64_t unhindered_ns(const summary_t *summary)
{
    const uint64_t off_ns = summary->ns[PHASE_OFF_CPU], work_ns = summary->ns[PHASE_WORK];
    if (off_ns < work_ns / 10 || !summary->path)
        return summary->wall_ns;
    uint64_t skew_ns = 0;
    for (size_t i = 0; i < summary->openmp.regions.count; i++)
        skew_ns += summary->openmp.regions.items[i].sums.skew_ns;
    const uint64_t least_ns = max_u64(elapsed(skew_ns, summary->longest_ns), work_ns / usable_cores(summary));
    return min_u64(least_ns, summary->wall_ns);
}

static const char *remedy_for(const loop_row_t *loop)
{
    if (!loop->schedule->is_handed_out)
        return loop->schedule->is_set_at_run_time ? "Set OMP_SCHEDULE=dynamic" : "Give it schedule(dynamic)";
    return loop->chunk > 1 || strcmp(loop->schedule->kind, "dynamic") != 0
               ? "Hand out smaller chunks, as schedule(dynamic) does"
               : "Split its longest iterations, or start them first";
}

static void blame(summary_t *summary, const loop_row_t *loop, uint64_t run_ns)
{
    char *const schedule = loop_schedule(loop);
    const bool is_apart = compare_places(loop->site, loop->region) != 0;
    add_finding(
        summary, "imbalance", 0.3 + share_of(loop->gain_ns, run_ns), NULL,
        xprintf("Load imbalance: the loop at %s%s%s is uneven under schedule(%s)%s. Its busiest thread works for %s "
                "and the average one for %s. %s: shared evenly, the run would take %s rather than %s%s.",
                loop->site->label, is_apart ? " in the region at " : "", is_apart ? loop->region->label : "", schedule,
                loop->schedule->is_inferred          ? ", or the code there divides the work by thread number"
                : loop->schedule->is_set_at_run_time ? ", as set at run time"
                                                     : "",
                TIME(loop->sums.most_ns), TIME(loop->sums.mean_ns), remedy_for(loop),
                TIME(elapsed(loop->gain_ns, run_ns)), TIME(run_ns),
                run_ns < summary->wall_ns ? ", counting CPU time only" : ""));
    free(schedule);
}

void find_uneven_loops(summary_t *summary)
{
    const uint64_t run_ns = unhindered_ns(summary);
    for (size_t i = 0, blamed = 0; i < summary->openmp.loops.count && blamed < MOST_BLAMED_LOOPS; i++) {
        const loop_row_t *const loop = &summary->openmp.loops.items[i];
        if (share_of(loop->gain_ns, run_ns) >= LEAST_RUN_PERCENT / 100.0 &&
            share_of(loop->sums.mean_ns, loop->sums.most_ns) <= 1 - LEAST_LOOP_PERCENT / 100.0) {
            blame(summary, loop, run_ns);
            blamed++;
        }
    }
}

bool loops_explain_path(const summary_t *summary)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < summary->openmp.regions.count; i++)
        ns += summary->openmp.regions.items[i].sums.skew_ns;
    return summary->openmp.loops.count && (has_finding(summary, "imbalance") || ns >= summary->longest_ns / 10);
}

void summary_note_libgomp(summary_t *summary)
{
    bool is_on_libgomp = false;
    for (size_t i = 0; i < summary->profile.functions[IN_ALL].count; i++)
        is_on_libgomp |= frame_is_in_libgomp(summary->profile.functions[IN_ALL].items[i]->frame);
    if (!is_on_libgomp)
        return;
    VECTOR_PUSH(&summary->notes,
                xstrdup("The program ran on gcc's libgomp, which does not tell of its regions and loops, and gcc gives "
                        "a region's wait the line of some code before it. `--openmp` shows them, with their balance, "
                        "if the program can run on LLVM's libomp."));
    for (size_t i = 0; i < summary->findings.count; i++) {
        finding_t *const finding = &summary->findings.items[i];
        if (strcmp(finding->kind, "spinning") != 0 && strcmp(finding->kind, "imbalance") != 0)
            continue;
        char *const longer = xprintf("%s `--openmp` tells whether an OpenMP loop is uneven, and which.", finding->text);
        free(finding->text);
        finding->text = longer;
    }
}
