/* Explains one slow span beside a normal one of its name, in one pass and in bounded memory.
 *
 * Which is the slowest, and what is normal, is only known at the end. So each span that is the slowest so far is
 * taken apart as it ends, and so are the first two of each length, to within 3%.
 */
#ifndef TT_ANALYSIS_EXPLAIN_EXPLAIN_H
#define TT_ANALYSIS_EXPLAIN_EXPLAIN_H

#include "analysis/explain/parts.h"
#include "analysis/summary/summary.h"

typedef enum { THE_SLOW, THE_NORMAL, SPECIMENS } specimen_name_t;

/* The parts of both spans that have the same words. */
typedef struct span_row {
    part_kind_t kind;
    char *words; /* what was done; for a holder, a waker or the like, without who that was */
    char *actor; /* "thread 4711 (flusher)", "VP 7 and others"; or NULL */
    const site_t *place;
    const char *name;   /* of the span, the mark or the lock; or NULL */
    const char *within; /* the innermost span, unless that is the one explained; or NULL */
    const char *call;   /* the request or system call; or NULL */
    reason_t reason;    /* of PART_BLOCKED */
    uint32_t tid;       /* of the actor with the longest turn */
    uint64_t vp;
    uint64_t most; /* that turn, or the samples at `place` */
    uint64_t ns[SPECIMENS], count[SPECIMENS];
    uint64_t at_ns, quiet_ns, total; /* of a mark: as in span_part_t, and how many the input has within spans */
    VECTOR(struct span_row *) rows;  /* longest first */
} span_row_t;

typedef struct {
    const run_t *run; /* NULL if there is no such span */
    uint64_t vp, arg, start, ns;
    uint64_t cpu_ns; /* or NOT_MEASURED */
    uint32_t tid;
    const site_t *site;
    bool unfinished;
} span_facts_t;

typedef struct {
    const char *name;
    span_facts_t spans[SPECIMENS];
    bool is_trigger;
    uint64_t count;   /* of the whole spans of that name */
    span_row_t inner; /* its rows are the spans and marks within */
    span_row_t path;  /* its rows add up to each span's length */
    uint64_t period_ns;
    char *opening, *verdict; /* which span it is; why it took so long */
    VECTOR(char *) notes;
} explanation_t;

extern const char *const part_keys[PART_KIND_COUNT];

typedef struct explainer explainer_t;

/* For the slowest span of that name. With NULL, for the one that triggered a snapshot; then NULL if none did. */
explainer_t *explainer_new(input_t *input, const char *name, window_t window);

/* Accepts NULL. */
void explainer_free(explainer_t *explainer);

/* An event_taker_t. */
void explainer_feed(void *explainer, const event_t *event);

/* It lasts as long as the explainer, and names functions as the input's profile does. NULL if there is no such span;
 * then *problem, unless it is NULL, says why and is to be freed. */
const explanation_t *explainer_finish(explainer_t *explainer, const profile_t *profile, char **problem);

/* The words that lead from an actor's row to those below it: ", and meanwhile". */
const char *span_row_link(const span_row_t *row);

/* A row as a line of a table. To be freed. */
char *span_row_text(const span_row_t *row);

#endif
