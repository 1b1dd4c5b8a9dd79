/* This process's run: its segment, from the library's loading or a fork to the exit. */
#ifndef TT_TRACE_RUN_H
#define TT_TRACE_RUN_H

#include "runtime/trace/rseq.h"
#include "shm/segment.h"

/* On a page that a fork wipes, so that a child finds no run however it was made. */
typedef struct {
    tt_lanes_t lanes;
    tt_header_t *header;
    _Atomic bool live;
    tt_shape_t shape;
    _Atomic tt_name_t *modules;
    char *names;
    _Atomic uint64_t gave_up_at; /* 1 + the header's progress when block mode last timed out */
    _Atomic bool has_asked;      /* the collector has been woken to say whether it reads lock events */
} tt_run_t;

/* Never NULL. */
extern tt_run_t *tt_this_run __attribute__((visibility("hidden")));

bool tt_run_start(void);

/* Whether there is a run to record into, starting one if need be. May change errno. */
static inline bool tt_run_ready(void)
{
    return atomic_load_explicit(&tt_this_run->live, memory_order_acquire) || tt_run_start();
}

/* The gate that trace.h's macros should read. */
const uint64_t *tt_run_gate(void);

/* Whether a collector has said that it reads lock events. */
static inline bool tt_run_takes_locks(void)
{
    return atomic_load_explicit(&tt_this_run->header->counter_columns, memory_order_relaxed) & TT_READS_LOCK_TYPES;
}

/* A collector says so on seeing the first event, which it may not look for until long after. Call this after one. */
void tt_run_ask_about_locks(void);

/* Tells the collector that run.json has changed. */
void tt_run_revise(void);

int tt_run_annotate(const char *key, const char *value);
void tt_run_snapshot(tt_name_t reason);

/* Signal-safe, and does nothing in the child of a vfork. */
void tt_run_exit(void);

#endif
