/* What changes would gain, by replays of the run's graph. */
#ifndef TT_ANALYSIS_SUMMARY_OUTLOOK_H
#define TT_ANALYSIS_SUMMARY_OUTLOOK_H

#include "analysis/read/input.h"
#include "analysis/replay/replay.h"

typedef struct summary summary_t;

enum { SCALING_POINTS = 7 }; /* 1, 2, 4 ... 64 cores */

typedef struct {
    change_kind_t kind;
    const void *subject; /* its function, site or lock, as the findings know it */
    const site_t *frame; /* or NULL */
    char *flag;          /* as `ticktrail whatif` takes it */
    char *text;
    uint64_t wall_ns;
} opportunity_t;

typedef struct {
    bool has_replay;
    bool can_predict;     /* the graph is whole, though its replay may miss */
    bool was_crowded_out; /* it misses only by the time that other programs had the cores */
    script_t script;
    uint64_t replayed_ns;
    VECTOR(char *) doubts;               /* why predictions cannot be trusted, as clauses */
    VECTOR(opportunity_t) opportunities; /* the greatest gain first */
    uint64_t scaling_ns[SCALING_POINTS]; /* zeros if unknown */
    uint32_t useful_cores;
} outlook_t;

/* Replays the run as it was, if the tally has kept a graph. */
void outlook_start(summary_t *summary);

/* Fills in the opportunities and the scaling curve. */
void outlook_explore(summary_t *summary);
void outlook_free(outlook_t *outlook);

/* What sets the pace in an explained outcome, as a phrase to be freed. *kind is `cores`, `lock`, `work` or `wait`. */
char *outlook_limit(const summary_t *summary, const outcome_t *outcome, uint32_t cores, const char **kind);

/* What no replay of this run can see, as a sentence to be freed. */
char *outlook_blind_spots(const summary_t *summary);

/* targets.c. Sets the change's targets to what a user's name stands for. Otherwise returns a message, to be freed. */
char *change_aim(const summary_t *summary, change_t *change, const char *name);
void change_aim_at_function(const summary_t *summary, change_t *change, const char *function);

#endif
