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
    STEP_FINISH, /* the job could end with this task, here */
    STEP_FORGET, /* nothing will depend on the task any more, and its number may be used again */
} step_type_t;

typedef enum {
    SEGMENT_WORK,
    SEGMENT_OFF_CPU,
    SEGMENT_SCHEDULER, /* a request being handled */
    SEGMENT_READY,     /* waiting for a core */
    SEGMENT_BLOCKED,   /* on a timer, or on something that was not recorded */
    SEGMENT_UNKNOWN,
    SEGMENT_KIND_COUNT
} segment_kind_t;

typedef enum {
    EDGE_CREATE,
    EDGE_WAKE,
    EDGE_JOIN,   /* the cause had done its part, so nobody waited */
    EDGE_RETURN, /* a nested unit gives the thread back; an order, but no dependency */
} edge_kind_t;

/* A unit is labelled by where it ends, which its earlier segments cannot know yet. */
#define LABEL_PENDING (UINT32_C(1) << 31)

typedef struct {
    uint64_t ts; /* a segment ends no later; one that is not `is_measured` lasts until then */
    union {
        uint64_t ns;
        uint32_t cause; /* of an edge */
    };
    uint32_t task; /* from 1, across the whole job */
    uint32_t label;
    union {
        uint32_t lane; /* the thread that a segment ran on */
        uint32_t next; /* in a store: the same task's next step, or 0 */
    };
    uint8_t type, kind;
    bool is_measured : 1;
    bool waited : 1; /* the edge's task could not go on without it */
} step_t;

_Static_assert(sizeof(step_t) == 32, "a kept graph takes 32 bytes a step");

#endif
