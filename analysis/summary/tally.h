/* Adds up what the model finds, by thread, site, span and run. */
#ifndef TT_ANALYSIS_SUMMARY_TALLY_H
#define TT_ANALYSIS_SUMMARY_TALLY_H

#include "analysis/model/model.h"
#include "analysis/read/relay.h"
#include "analysis/summary/histogram.h"
#include "base/map.h"

/* Of one site's units, or one name's spans. */
typedef struct {
    histogram_t lengths; /* of those that are whole */
    uint64_t count, total_ns;
    uint64_t self_ns; /* spans: outside the spans within them */
    uint64_t off_cpu_ns, handler_ns, guard_ns;
    uint64_t blocks, blocked_ns;
    bool knows_blocked;
    uint32_t other;    /* a site's request; the site at which spans of this name took the most time */
    uint64_t other_ns; /* that time */
    uint64_t counters[INPUT_MAX_COUNTERS];
    uint64_t counted_ns[INPUT_MAX_COUNTERS]; /* how much of total_ns each counter covers */
} sums_t;

typedef struct {
    lane_t lane;
    uint64_t ns[PHASE_COUNT];
} thread_sums_t;

typedef struct {
    uint64_t events, counter_readings;
    uint64_t start, end;
    uint64_t untraced_ns;        /* before its first event */
    uint64_t mpi_ns, mpi_calls;  /* without MPI_Init and MPI_Finalize */
    uint64_t mpi_start, mpi_end; /* between those two; 0 if not seen */
    bool has_mpi, begun;
} run_sums_t;

typedef enum { SPREAD_UNIT, SPREAD_DELAY, SPREAD_HANDLER, SPREAD_GUARD, SPREAD_BETWEEN, SPREAD_COUNT } spread_t;

/* Later threads share the last row. */
enum { TALLY_MOST_THREADS = 16384 };

typedef struct {
    input_t *input;
    model_t *model;
    path_t *path;
    model_options_t options;
    VECTOR(thread_sums_t) threads; /* by lane */
    uint32_t lane_count;
    VECTOR(sums_t *) sites; /* by id; NULL if unused */
    VECTOR(sums_t *) spans; /* by name */
    VECTOR(run_sums_t) runs;
    run_memo_t latest_run;
    sums_t unfinished;
    histogram_t spreads[SPREAD_COUNT];
    VECTOR(bool) cores; /* that have had an event */
    uint32_t core_count;
    map_t span_site_ns; /* (name, site) -> uint64_t */
} tally_t;

/* `options` has the window, and may have on_phase and on_span, which are called as well. */
tally_t *tally_new(input_t *input, const model_options_t *options, bool place_path);
void tally_free(tally_t *tally);

void tally_feed(tally_t *tally, const event_t *event);

/* Feeds the whole input, to `also` too unless that is NULL, and finishes. False after a message. */
bool tally_read(tally_t *tally, event_taker_t *also, void *context);

void sums_merge(sums_t *into, const sums_t *from);

/* Whether the counter was read for nearly all of the time, so that its sum can stand for the whole. */
static inline bool sums_have_counter(const sums_t *sums, int counter)
{
    return counter >= 0 && sums->counted_ns[counter] &&
           sums->counted_ns[counter] >= sums->total_ns - sums->total_ns / 10;
}

#endif
