/* A job's dependency graph, as a stream of steps in which every cause comes before its effect.
 *
 * A task is whatever runs in sequence: a thread, a VP, an OpenMP task. Its segments follow each other, and an edge
 * ties it, at the point that it has reached, to the point that another task has reached.
 */
#ifndef TT_ANALYSIS_GRAPH_STEP_H
#define TT_ANALYSIS_GRAPH_STEP_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    STEP_BEGIN, /* a task with no known cause starts at `ts` */
    STEP_SEGMENT,
    STEP_EDGE,
    STEP_LABEL,  /* `label` is that of the task's segments that had LABEL_PENDING */
    STEP_SAMPLE, /* `label` stands for `ns` of the work around it */
    STEP_ACQUIRE,
    STEP_RELEASE,
    STEP_SPAN_BEGIN,
    STEP_SPAN_END,
    STEP_BYSTANDER, /* the task only lasted until it was told to stop */
    STEP_FINISH,    /* the job could end with this task, here */
    STEP_FORGET,    /* nothing will depend on the task any more, and its number may be used again */
    STEP_ASIDE,     /* no part of the graph; its `kind` is an aside_t */
} step_type_t;

typedef enum {
    ASIDE_WHOSE,    /* the task is VP `ns`, or else the thread of `lane`, and its innermost span has the name `label` */
    ASIDE_WANTS,    /* its next wait is for `lock` */
    ASIDE_RELEASES, /* it ends a hold of `lock` that it began unrecorded, at `label` */
} aside_t;

typedef enum {
    SEGMENT_WORK,
    SEGMENT_OFF_CPU,
    SEGMENT_SCHEDULER, /* a request being handled */
    SEGMENT_READY,     /* waiting for a core */
    SEGMENT_BLOCKED,   /* on a timer, or on something that was not recorded */
    SEGMENT_SPINNING,
    SEGMENT_UNKNOWN,
    SEGMENT_KIND_COUNT
} segment_kind_t;

typedef enum {
    EDGE_CREATE,
    EDGE_WAKE,
    EDGE_LOCK,    /* what happened, but no structure: the lock could have changed hands in another order */
    EDGE_JOIN,    /* the cause has ended, or had done its part already */
    EDGE_POLL,    /* the task had been sleeping in a loop until the cause ended */
    EDGE_MESSAGE, /* between ranks, which poll and so need no wake-up */
    EDGE_ARRIVAL, /* into a barrier or out of it, beside the edge that did the waking */
    EDGE_SPIN,    /* the task spins while the cause works; inferred, so the bound does not rest on it */
    EDGE_RETURN,  /* a nested unit gives the thread back; an order, but no dependency */
} edge_kind_t;

/* A unit is labelled by where it ends, which its earlier segments cannot know yet. */
#define LABEL_PENDING (UINT32_C(1) << 31)

typedef struct {
    uint64_t ts; /* a segment ends no later; one that is not `is_measured` lasts until then */
    union {
        uint64_t ns;
        struct {
            uint32_t cause; /* of an edge */
            uint32_t lock;  /* from 1, or 0 if unknown */
        };
    };
    uint32_t task; /* from 1, across the whole job */
    uint32_t label;
    union {
        uint32_t lane; /* the thread that a segment ran on */
        uint32_t next; /* in a store: the same task's next step, or 0 */
    };
    uint8_t type, kind;
    bool is_measured : 1;
    bool waited : 1;        /* the edge's task could not go on without it */
    bool is_preemptive : 1; /* the kernel schedules both sides of the edge, so either may be late for want of a core */
    bool is_elastic : 1;    /* a server's wait for its clients, which may in turn be waiting for it */
    bool takes_worker : 1;  /* a scheduler gives the task one of its threads at the end of this wait */
    bool keeps_order : 1;   /* the lock's edge ends a hold whose start is not in the graph */
    bool is_shared : 1;     /* the lock is taken for reading */
    bool is_cut_off : 1;    /* the task was still there when the recording ended */
    bool is_cause : 1;      /* only in a store: an edge leads from here */
    bool is_polling : 1;    /* only in a replay: the sleep is part of a polling loop */
    bool is_unread : 1;     /* never seen by a consumer: its CPU time is not yet known */
} step_t;

_Static_assert(sizeof(step_t) == 32, "a kept graph takes 32 bytes a step");

#endif
