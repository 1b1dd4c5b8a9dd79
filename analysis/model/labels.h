/* What the graph's labels stand for. Equal labels have equal numbers across the job, and 0 is the empty one. */
#ifndef TT_ANALYSIS_MODEL_LABELS_H
#define TT_ANALYSIS_MODEL_LABELS_H

#include "analysis/model/roles.h"
#include "analysis/read/input.h"
#include "base/intern.h"

typedef enum {
    LABEL_UNIT,   /* the site and request at which a unit ends, and its VP may wait */
    LABEL_THREAD, /* a thread's CPU time as the kernel saw it, of which only samples say more */
    LABEL_SAMPLE,
    LABEL_BLOCK, /* the stack and system call in which the kernel blocked a thread */
    LABEL_SPAN,
} label_kind_t;

/* Why a wait lasted, where no edge explains it. */
typedef enum {
    REASON_UNKNOWN,
    REASON_NO_CORE,
    REASON_SLEEP,
    REASON_IO,
    REASON_OUTSIDE,
    REASON_SPINNING,
    REASON_MPI,     /* in a call, with no other rank to wait for */
    REASON_OFF_CPU, /* preempted, or in a call that was not traced */
    REASON_COUNT
} reason_t;

/* Of a wait that no waker ended. Unless the wakers within the job are all seen, most could have had one. */
reason_t role_reason(role_t role, bool sees_wakers);

typedef struct {
    uint32_t kind;          /* label_kind_t */
    uint32_t site;          /* with a stack, its innermost address */
    uint32_t callers;       /* a stack; or 0 */
    uint32_t name, program; /* for input_name() */
} label_t;

/* A return address and its callers. Without a site, it stands for frames that could not be unwound. */
typedef struct {
    uint32_t site, callers;
} stack_node_t;

/* What a label's names tell. */
typedef struct {
    bool is_known;
    bool is_python_lock;  /* the GIL */
    role_t role;          /* of a wait; ROLE_SPIN for a sample that only spins */
    const char *function; /* of a sample: the innermost that is the program's own */
} meaning_t;

typedef struct {
    input_t *input;
    intern_t labels, stacks;
    VECTOR(meaning_t) meanings; /* by label */
} labels_t;

bool site_is_in_header(const site_t *frame);

void labels_free(labels_t *labels);
uint32_t labels_add(labels_t *labels, label_t label);
uint32_t labels_add_stack(labels_t *labels, stack_node_t node);
const label_t *labels_get(const labels_t *labels, uint32_t label);

/* Labels are below this. */
static inline size_t labels_limit(const labels_t *labels)
{
    return labels->labels.texts.count + 1;
}

/* Resolves the label's addresses on first use. Valid until the next call. */
const meaning_t *labels_meaning(labels_t *labels, uint32_t label);

/* Walks a label's frames outwards, inlined ones too. */
typedef struct {
    const labels_t *labels;
    const site_t *next;
    uint32_t callers;
    bool is_cut; /* known at the end: the outermost frames are missing */
} frames_t;

frames_t frames_of(const labels_t *labels, uint32_t label);

/* NULL after the last. */
const site_t *frames_next(frames_t *frames);

/* The first frame in the program's own code, or else the first; NULL without any. */
const site_t *labels_own_frame(const labels_t *labels, uint32_t label);

#endif
