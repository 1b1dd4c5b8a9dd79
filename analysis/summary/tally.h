/* Adds up what the model finds, by thread, site, span and run. */
#ifndef TT_ANALYSIS_SUMMARY_TALLY_H
#define TT_ANALYSIS_SUMMARY_TALLY_H

#include "analysis/model/model.h"
#include "analysis/read/relay.h"
#include "analysis/summary/cost.h"
#include "analysis/summary/histogram.h"
#include "base/map.h"

typedef struct {
    uint64_t start;
    story_t story;
} slowest_t;

/* Of one site's units, or one name's spans. */
typedef struct {
    histogram_t lengths; /* of those that are whole */
    uint64_t count, total_ns;
    uint64_t self_ns;   /* spans: outside the spans within them */
    slowest_t *slowest; /* of the spans, if one was long */
    uint64_t alone_ns;
    uint64_t off_cpu_ns, handler_ns, guard_ns;
    uint64_t blocks, blocked_ns;
    bool knows_blocked;
    uint32_t other;    /* the site at which spans of this name took the most time */
    uint64_t other_ns; /* that time */
    uint64_t counters[INPUT_MAX_COUNTERS];
    uint64_t counted_ns[INPUT_MAX_COUNTERS]; /* how much of total_ns each counter covers */
} sums_t;

typedef struct {
    lane_t lane;
    uint64_t ns[PHASE_COUNT];
} thread_sums_t;

typedef struct {
    uint64_t events;
    cost_sums_t cost;
    uint64_t start, end;
    uint64_t mpi_calls;          /* without MPI_Init and MPI_Finalize */
    uint64_t mpi_start, mpi_end; /* between those two; 0 if not seen */
    bool begun;
} run_sums_t;

/* Of one label's samples. */
typedef struct {
    uint64_t ns, spin_ns;
    uint64_t weighted_ns, alone_ns; /* each over the threads that could run; those with no other */
} sampled_t;

typedef struct {
    uint64_t count, ns;
} use_sums_t;

/* Of one name's marks, or one gauge's values. */
typedef struct {
    uint64_t count, first_ts, last_ts;
    uint64_t least, most, last;
    double total;
    uint32_t site;
} mark_sums_t;

typedef struct {
    model_options_t
        model; /* the window; keeps_spans; callbacks for phases, units, spans, samples, locks, waits, deliveries */
    bool places_path;
    bool keeps_graph, explores; /* the second: its summary tries changes on that */
    uint32_t most_steps;        /* of that; 0 for no limit */
} tally_options_t;

typedef enum { SPREAD_UNIT, SPREAD_DELAY, SPREAD_HANDLER, SPREAD_GUARD, SPREAD_BETWEEN, SPREAD_COUNT } spread_t;

/* Later threads share the last row. */
enum { TALLY_MOST_THREADS = 16384 };

/* Of spans, and of marks and gauges. Later ones are counted and left out. */
enum { TALLY_MOST_NAMES = 32768 };

typedef struct {
    input_t *input;
    model_t *model;
    path_t *path;
    store_t store;
    tally_options_t options;
    VECTOR(thread_sums_t) threads; /* by lane */
    uint32_t lane_count;
    VECTOR(sums_t *) sites;           /* by label; NULL if unused */
    VECTOR(sums_t *) spans;           /* by name */
    VECTOR(const char *) loss_places; /* where events were lost, each once */
    uint32_t span_names;
    uint64_t untold;             /* spans, marks and values past the limit on names */
    VECTOR(sampled_t) samples;   /* by label */
    VECTOR(uint64_t) program_ns; /* work, by name */
    map_t lane_shares;           /* (label, lane) -> uint64_t, its work there */
    map_t lock_uses;             /* (2 * lock + is_hold, label) -> use_sums_t */
    map_t lock_samples;          /* (lock, label) -> uint64_t */
    map_t mpi_waits;             /* (kind and label, the cause's rank and label) -> use_sums_t */
    map_t traffic;               /* (from, to) -> use_sums_t, with bytes for `ns` */
    map_t marks;                 /* (type, name) -> mark_sums_t */
    VECTOR(run_sums_t) runs;
    run_memo_t latest_run;
    sums_t unfinished;
    histogram_t spreads[SPREAD_COUNT];
    VECTOR(bool) cores; /* that have had an event */
    uint32_t core_count;
    map_t span_site_ns; /* (name, site) -> uint64_t */
} tally_t;

tally_t *tally_new(input_t *input, const tally_options_t *options);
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
