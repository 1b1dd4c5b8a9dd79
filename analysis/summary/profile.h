/* Functions, lines, programs and waits: of all the CPU time, and of the critical path. */
#ifndef TT_ANALYSIS_SUMMARY_PROFILE_H
#define TT_ANALYSIS_SUMMARY_PROFILE_H

#include "analysis/summary/tally.h"

/* With fewer samples, a figure is off by a third or more. */
enum { FEW_SAMPLES = 10 };

typedef enum { IN_ALL, ON_PATH, SCOPES } scope_t;

/* A function, or one of its lines, in one program. */
typedef struct {
    const site_t *frame; /* of a function, where it took the most time */
    const char *program;
    uint64_t self_ns[SCOPES], total_ns[SCOPES];
    uint64_t own_ns[SCOPES]; /* as the innermost of the program's own code, so with the libraries that it calls */
    uint64_t frame_ns;
    uint32_t counted_for; /* the last label, since a function can recur */
} code_row_t;

typedef struct {
    const site_t *frame; /* the program's own calling line; NULL if unknown */
    const char *program;
    const char *call; /* the request or system call; or "" */
    reason_t reason;
    uint64_t ns;
} wait_row_t;

typedef struct {
    const char *name;
    uint64_t work_ns[SCOPES];
} program_row_t;

/* Who a sample's time is put down to. */
typedef struct {
    const site_t *self, *own;
} blame_t;

typedef VECTOR(code_row_t *) code_rows_t;

typedef struct {
    uint64_t sampled_ns[SCOPES];
    uint64_t cut_ns;                /* in samples whose stacks lack their outer frames */
    uint64_t unsampled_ns;          /* of the path's work */
    bool is_weighted;               /* wakers are unknown, so ON_PATH is each sample over the threads that could run */
    code_rows_t functions[SCOPES];  /* most self time first */
    code_rows_t lines;              /* of the program's own code on the path, likewise */
    VECTOR(wait_row_t) waits;       /* on the path, longest first */
    VECTOR(program_row_t) programs; /* most work on the path first */
    VECTOR(uint64_t) path_ns;       /* by sample's label */
    VECTOR(blame_t) blames;         /* likewise */
    map_t function_rows, line_rows;
    map_t hosts; /* an inlined function -> the one that it is inlined into, or NULL if several */
} profile_t;

extern const char *const reason_keys[REASON_COUNT], *const reason_titles[REASON_COUNT];

void profile_make(profile_t *profile, const tally_t *tally);
void profile_free(profile_t *profile);

/* For a sample of another model of the same input. */
blame_t profile_blame(const profile_t *profile, labels_t *labels, uint32_t label);

/* How much of the path waits for that reason. */
uint64_t profile_waited(const profile_t *profile, reason_t reason);

/* waits.c; the first is for a wait that no waker ended */
reason_t reason_of_block(labels_t *labels, const model_totals_t *totals, uint32_t id);
void profile_add_waits(profile_t *profile, const tally_t *tally, const link_t *links, size_t count);

#endif
