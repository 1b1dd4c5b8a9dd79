/* One decoded line, and the run that it belongs to. */
#ifndef TT_ANALYSIS_READ_EVENT_H
#define TT_ANALYSIS_READ_EVENT_H

#include "shm/schema.h"

#include <cjson/cJSON.h>

/* Counters are numbered across the whole input, whose runs may differ in which they have. */
#define INPUT_MAX_COUNTERS 8

/* `core` is below this, so it can index an array. */
#define INPUT_CORE_LIMIT 65536

/* Bits of event_t.has. */
enum {
    HAS_CORE = 1 << TT_COLUMN_CORE,
    HAS_SEQ = 1 << TT_COLUMN_SEQ,
    HAS_TID = 1 << TT_COLUMN_TID,
    HAS_VP = 1 << TT_COLUMN_VP,
    HAS_UNIT = 1 << TT_COLUMN_UNIT,
    HAS_ARG = 1 << TT_COLUMN_ARG,
};
#define HAS_COUNTER(index) (1u << (TT_COLUMN_COUNT + (index)))

/* Stays at its address until the input is closed. On a live stream its facts change with each `run_info`. */
typedef struct {
    uint32_t index;    /* from 0, in the order met */
    const char *name;  /* "lulesh.0", or "node1/lulesh.0" within a folder of runs; never NULL */
    const cJSON *info; /* run.json, or NULL; see run_text() and run_number() */
    int32_t rank;      /* -1 outside MPI */
    int64_t offset_ns; /* the run's start on the input's time axis; already added to each `ts` */
    char apart[64];    /* another thread reads `index` for each event, while the reader counts below */
    uint64_t events;   /* read so far: lines with a `seq` of their own, as in run.json's totals.written */
    uint64_t lost;     /* so far, by the `lost` lines */
    uint64_t missing;  /* so far, gaps in `seq` that no `lost` line explains: the input was filtered */
    bool ended;        /* `run_end` has been read */
    bool is_kernel;    /* it holds a job's kernel events */
    bool is_companion; /* not named by the user, but the kernel run of a job of which a run was */
} run_t;

/* An absent field is 0, but for an absent counter, whose value is undefined. */
typedef struct {
    const run_t *run;
    tt_event_type_t type; /* never TT_RUN_INFO: the reader takes those in */
    uint32_t has;
    uint32_t core, tid;
    uint32_t name, site; /* for input_name() and input_site(); dense from 1, and shared by all runs */
    uint64_t ts;         /* on the input's time axis, where the earliest run starts at 0; below 2^63 */
    uint64_t seq, vp, unit, arg;
    uint64_t counters[INPUT_MAX_COUNTERS];
} event_t;

/* A value of run.json by its dotted path, such as "clock.read_ns"; `otherwise` if there is none. */
const char *run_text(const run_t *run, const char *path, const char *otherwise);
double run_number(const run_t *run, const char *path, double otherwise);

/* The id that all runs of one command share; "" if there is none. */
const char *run_job(const run_t *run);

#endif
