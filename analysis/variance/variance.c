/* Events become pieces, pieces become slices, and slices wait in a backlog until their clusters have learnt what is
 * usual. Two detectors do so side by side: one for the elapsed time of fixed workloads, one for CPU time alone. */
#include "analysis/variance/variance.h"

#include "analysis/variance/episode.h"
#include "analysis/variance/heat.h"
#include "analysis/variance/steal.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"

#include <math.h>

const char *const workload_names[] = {"instructions", "arg", "cpu_time", "none"};
const char *const cause_names[] = {"unknown", "hypervisor", "preempted"};
const char *const piece_kind_names[] = {"unit", "span", "fragment"};

#define LIVE_DELAY_NS UINT64_C(500000000)
#define LIVE_STEP_NS UINT64_C(50000000)
enum { MOST_FINDINGS = 8192, SHIFT_IS_LONGER_BY = 5 };

typedef enum { BY_ELAPSED_TIME, BY_CPU_TIME, DETECTORS } detector_name_t;

typedef struct {
    clusters_t clusters;
    backlog_t backlog;
    uint64_t shortest_ns;
    VECTOR(incident_t) found;
} detector_t;

/* One core of one run. */
typedef struct {
    const run_t *run;
    uint32_t core;
    open_slice_t slices[DETECTORS];
    episode_t episodes[DETECTORS];
    steal_t steal;
    heat_row_t *row; /* NULL until it has a fixed workload */
} core_t;

struct variance {
    variance_options_t options;
    const input_t *input;
    model_t *model;
    size_t known_counters;
    int instructions;              /* that counter, or -1 */
    uint64_t observed_ns, unsound; /* within the window */
    work_t held;                   /* the latest piece waits here while its cluster is fetched from memory */
    core_t *held_lane;             /* NULL if none does */
    detector_t detectors[DETECTORS];
    map_t lane_of;
    VECTOR(core_t *) lanes;
    heat_t heat;
    double covered_ns[WORKLOAD_NONE], best_ns, usual_ns, limit_ns;
    uint64_t omitted, unclustered;
    uint64_t latest_ts, next_step_ts;
    uint64_t silent_since; /* on our own clock; 0 while events flow */
    variance_result_t result;
};

static bool take_piece(void *context, const piece_t *piece);

variance_t *variance_new(const input_t *input, const variance_options_t *options)
{
    variance_t *const variance = xcalloc(1, sizeof *variance);
    variance->options = *options;
    variance->options.window = input_window(input, options->window);
    variance->input = input;
    variance->instructions = -1;
    variance->model = model_new(input, &(model_options_t){WINDOW_ALL, .context = variance, .on_piece = take_piece});
    variance->detectors[BY_ELAPSED_TIME] = (detector_t){clusters_new(), .shortest_ns = options->shortest_ns};
    variance->detectors[BY_CPU_TIME] =
        (detector_t){clusters_new(), .shortest_ns = options->shortest_ns * SHIFT_IS_LONGER_BY};
    variance->lane_of = MAP_OF(core_t);
    return variance;
}

void variance_free(variance_t *variance)
{
    for (size_t by = 0; by < DETECTORS; by++) {
        clusters_free(&variance->detectors[by].clusters);
        VECTOR_FREE(&variance->detectors[by].backlog.cells);
        VECTOR_FREE(&variance->detectors[by].found);
        for (size_t i = 0; i < variance->lanes.count; i++) {
            VECTOR_FREE(&variance->lanes.items[i]->slices[by].cells);
            VECTOR_FREE(&variance->lanes.items[i]->slices[by].slots);
            VECTOR_FREE(&variance->lanes.items[i]->episodes[by].since);
            VECTOR_FREE(&variance->lanes.items[i]->steal);
        }
    }
    model_free(variance->model);
    map_free(&variance->lane_of);
    VECTOR_FREE(&variance->lanes);
    heat_free(&variance->heat);
    free(variance);
}

static core_t *lane_of(variance_t *variance, const event_t *event)
{
    core_t *const lane = map_get(&variance->lane_of, event->run->index, event->core);
    if (!lane->run) {
        lane->run = event->run;
        lane->core = event->core;
        for (size_t by = 0; by < DETECTORS; by++)
            lane->slices[by].lane = (uint32_t)variance->lanes.count;
        VECTOR_PUSH(&variance->lanes, lane);
    }
    return lane;
}

/* Whatever explains most of the lost time. Stolen time is off the CPU too, so it is asked first. */
static cause_t cause_of(const core_t *lane, const stretch_t *stretch)
{
    const double lost_ns = stretch->ns - stretch->usual_ns;
    const double share_at_work = fmin(1, stretch->ns / (double)(stretch->end - stretch->start));
    if (share_at_work * (double)steal_between(&lane->steal, stretch->start, stretch->end) >= lost_ns / 2)
        return CAUSE_HYPERVISOR;
    return stretch->off_ns >= lost_ns / 2 ? CAUSE_PREEMPTED : CAUSE_UNKNOWN;
}

static incident_t describe(const variance_t *variance, const core_t *lane, const stretch_t *stretch, detector_name_t by)
{
    const window_t window = variance->options.window;
    return (incident_t){
        .run = lane->run,
        .core = lane->core,
        .start_ns = stretch->start > window.from ? stretch->start : window.from,
        .end_ns = stretch->end < window.to ? stretch->end : window.to,
        .performance = (by == BY_ELAPSED_TIME ? stretch->best_ns : stretch->usual_ns) / stretch->ns,
        .lost_ns = (uint64_t)fmin(stretch->ns - stretch->usual_ns, (double)INT64_MAX),
        .cause = by == BY_ELAPSED_TIME ? cause_of(lane, stretch) : CAUSE_UNKNOWN,
        .code = stretch_culprit(stretch),
    };
}

static int by_loss(const void *a, const void *b)
{
    return COMPARE(((const incident_t *)b)->lost_ns, ((const incident_t *)a)->lost_ns);
}

static int by_start(const void *a, const void *b)
{
    const incident_t *const x = a, *const y = b;
    return x->start_ns != y->start_ns ? COMPARE(x->start_ns, y->start_ns)
           : x->run != y->run         ? COMPARE(x->run->index, y->run->index)
                                      : COMPARE(x->core, y->core);
}

static void keep(variance_t *variance, detector_t *detector, const incident_t *incident)
{
    if (detector->found.count == MOST_FINDINGS) {
        VECTOR_SORT(&detector->found, by_loss);
        detector->found.count -= MOST_FINDINGS / 4;
        variance->omitted += MOST_FINDINGS / 4;
    }
    VECTOR_PUSH(&detector->found, *incident);
}

static void announce(const variance_t *variance, const core_t *lane, const incident_t *incident, bool ended)
{
    lane->row->is_slow = !ended;
    if (variance->options.announce)
        variance->options.announce(variance->options.context, incident, ended);
}

static void follow_episode(variance_t *variance, core_t *lane, detector_name_t by, uint64_t now)
{
    detector_t *const detector = &variance->detectors[by];
    episode_t *const episode = &lane->episodes[by];
    for (stretch_t stretch; episode_next(episode, now, &stretch);) {
        if (!stretch_matters(&stretch, detector->shortest_ns))
            continue;
        const incident_t incident = describe(variance, lane, &stretch, by);
        keep(variance, detector, &incident);
        if (by == BY_ELAPSED_TIME)
            announce(variance, lane, &incident, true);
    }
    if (by == BY_ELAPSED_TIME && stretch_matters(&episode->peak, detector->shortest_ns) && !lane->row->is_slow) {
        const incident_t incident = describe(variance, lane, &episode->peak, by);
        announce(variance, lane, &incident, false);
    }
}

static void tally(variance_t *variance, core_t *lane, const verdict_t *slice)
{
    if (!lane->row)
        lane->row = heat_add_row(&variance->heat, lane->run, lane->core);
    heat_add(&variance->heat, lane->row, slice);
    for (size_t workload = 0; workload < WORKLOAD_NONE; workload++)
        variance->covered_ns[workload] += slice->covered_ns[workload];
    variance->best_ns += slice->best_ns;
    variance->usual_ns += slice->usual_ns;
    variance->limit_ns += slice->limit_ns;
}

static void judge(variance_t *variance, detector_name_t by, uint64_t due)
{
    for (verdict_t slice; backlog_take(&variance->detectors[by].backlog, due, variance->options.threshold, &slice);) {
        core_t *const lane = variance->lanes.items[slice.lane];
        if (slice.ns <= 0)
            continue;
        if (by == BY_ELAPSED_TIME)
            tally(variance, lane, &slice);
        episode_add(&lane->episodes[by], &slice);
        follow_episode(variance, lane, by, 0);
    }
}

static void add_piece(variance_t *variance, core_t *lane, const work_t *piece)
{
    const bool within = work_is_within(piece, variance->options.window);
    const bool by_cpu_time = piece->workload == WORKLOAD_CPU_TIME;
    const double cpu_ns = piece->size ? (double)piece->size : 1;
    detector_t *detector = &variance->detectors[BY_ELAPSED_TIME];
    cluster_t *cluster = clusters_by_workload(&detector->clusters, piece);
    variance->unclustered += !cluster && within;
    if (cluster)
        slice_add(&lane->slices[BY_ELAPSED_TIME], &detector->backlog, cluster, piece, by_cpu_time ? cpu_ns : 1,
                  (double)piece->ns, within);
    detector = &variance->detectors[BY_CPU_TIME];
    if (by_cpu_time && (cluster = clusters_by_code(&detector->clusters, piece)))
        slice_add(&lane->slices[BY_CPU_TIME], &detector->backlog, cluster, piece, 1, cpu_ns, within);
    for (detector_name_t by = 0; by < DETECTORS; by++)
        if (backlog_is_full(&variance->detectors[by].backlog))
            judge(variance, by, 0);
}

static void add_held(variance_t *variance)
{
    if (variance->held_lane)
        add_piece(variance, variance->held_lane, &variance->held);
    variance->held_lane = NULL;
}

static void hold(variance_t *variance, core_t *lane, const work_t *piece)
{
    clusters_prefetch(&variance->detectors[BY_ELAPSED_TIME].clusters, piece);
    add_held(variance);
    variance->held = *piece;
    variance->held_lane = lane;
}

static bool take_piece(void *context, const piece_t *piece)
{
    variance_t *const variance = context;
    if (piece->counters.measured >> variance->known_counters) {
        variance->known_counters = input_counter_count(variance->input);
        variance->instructions = input_counter(variance->input, "instructions");
    }
    const work_t work = work_of(piece, variance->instructions);
    if (work_is_within(&work, variance->options.window)) {
        variance->observed_ns += piece->unseen_ns;
        variance->unsound += !piece->is_sound;
    }
    if (work.own_ns)
        hold(variance, lane_of(variance, piece->end), &work);
    return work.own_ns > 0;
}

static void judge_until(variance_t *variance, uint64_t due)
{
    add_held(variance);
    for (detector_name_t by = 0; by < DETECTORS; by++) {
        for (size_t i = 0; i < variance->lanes.count; i++)
            if (variance->lanes.items[i]->slices[by].start < due)
                slice_close(&variance->lanes.items[i]->slices[by], &variance->detectors[by].backlog);
        judge(variance, by, due);
        for (size_t i = 0; i < variance->lanes.count; i++)
            follow_episode(variance, variance->lanes.items[i], by, due);
    }
}

static void keep_up(variance_t *variance, uint64_t now)
{
    variance->next_step_ts = now + LIVE_STEP_NS;
    if (input_is_live(variance->input) && now > LIVE_DELAY_NS)
        judge_until(variance, now - LIVE_DELAY_NS);
}

void variance_add(variance_t *variance, const event_t *event)
{
    if (variance->heat.column_ns == 0) {
        variance->heat.start_ns = event->ts > variance->options.window.from ? event->ts : variance->options.window.from;
        variance->heat.column_ns = SLICE_NS / 4;
    }
    if (event->type == TT_HOST_STEAL)
        steal_add(&lane_of(variance, event)->steal, event->ts, event->arg);
    model_feed(variance->model, event);
    variance->silent_since = 0;
    if (event->ts > variance->latest_ts)
        variance->latest_ts = event->ts;
    if (event->ts >= variance->next_step_ts)
        keep_up(variance, event->ts);
}

void variance_idle(variance_t *variance)
{
    const uint64_t now = monotonic_ns();
    variance->silent_since = variance->silent_since ? variance->silent_since : now;
    if (now - variance->silent_since >= LIVE_STEP_NS)
        keep_up(variance, variance->latest_ts + (now - variance->silent_since));
}

void variance_finish(variance_t *variance)
{
    judge_until(variance, UINT64_MAX);
}

const variance_result_t *variance_result(variance_t *variance)
{
    detector_t *const elapsed = &variance->detectors[BY_ELAPSED_TIME], *const cpu = &variance->detectors[BY_CPU_TIME];
    VECTOR_SORT(&elapsed->found, by_start);
    VECTOR_SORT(&cpu->found, by_start);
    variance_result_t *const result = &variance->result;
    *result = (variance_result_t){
        .workload = WORKLOAD_NONE,
        .observed_ns = variance->observed_ns,
        .incidents = elapsed->found.items,
        .incident_count = elapsed->found.count,
        .shifts = cpu->found.items,
        .shift_count = cpu->found.count,
        .omitted = variance->omitted,
        .discarded = variance->unsound + variance->unclustered,
        .heat_start_ns = variance->heat.start_ns,
        .heat_column_ns = variance->heat.column_ns,
        .rows = (const heat_row_t *const *)variance->heat.rows.items,
        .row_count = variance->heat.rows.count,
    };
    double covered_ns = 0;
    for (workload_t workload = 0; workload < WORKLOAD_NONE; workload++) {
        covered_ns += variance->covered_ns[workload];
        result->covered_ns[workload] = (uint64_t)fmin(round(variance->covered_ns[workload]), (double)INT64_MAX);
        if (result->covered_ns[workload] >
            (result->workload == WORKLOAD_NONE ? 0 : result->covered_ns[result->workload]))
            result->workload = workload;
    }
    if (result->workload != WORKLOAD_NONE && result->observed_ns) {
        result->coverage = fmin(1, covered_ns / (double)result->observed_ns);
        result->performance = variance->best_ns / covered_ns;
        result->tolerance = variance->limit_ns / variance->usual_ns;
    }
    return result;
}
