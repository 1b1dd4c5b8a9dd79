/* What the timeline shows one by one, in bounded memory and one pass.
 *
 * A short run keeps every item. A long one keeps the weightiest of each kind, and all that touch a close-up: the time
 * around one of its slowest spans. Items wait in a ring first, so that a span's contents are still there when it ends.
 */
#ifndef TT_CLI_OUTPUT_HTML_ITEMS_H
#define TT_CLI_OUTPUT_HTML_ITEMS_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ITEM_PHASE,
    ITEM_UNIT,
    ITEM_SPAN,
    ITEM_WAIT,
    ITEM_HOLD,
    ITEM_MESSAGE,
    ITEM_MARK,
    ITEM_KINDS
} item_kind_t;

/* Bits of a unit's or a span's `detail`. The last is for MPI_Init and MPI_Finalize, which are always slow. */
enum { IS_CUT = 1, IS_UNFINISHED = 2, IS_MPI = 4, IS_NAMED = 8, IS_SET_UP = 16 };

typedef struct {
    uint64_t start, end;
    uint32_t lane;  /* of a mark, its name's place among those drawn */
    uint32_t label; /* a span's name; a mark's site */
    uint8_t kind;
    uint8_t detail; /* the phase, the waiter, or the bits above */
    union {
        struct {
            uint64_t vp, number, work_ns, off_cpu_ns, ready_ns;
        } unit;
        struct {
            uint64_t vp, arg, self_ns, blocked_ns;
            uint32_t site;
        } span;
        struct {
            uint64_t vp, waker;
            uint32_t lock;
        } wait;
        struct {
            uint32_t lock;
        } hold;
        struct {
            uint64_t bytes, tag;
            uint32_t to_lane;
        } message;
        struct {
            uint64_t arg, ordinal; /* among those of its name, from 1 */
            uint32_t tid;
        } mark;
    };
} item_t;

typedef struct {
    uint64_t from, to; /* every item that touches this time is kept */
    item_t subject;
    size_t count;
} close_up_t;

enum { CLOSE_UPS = 5 };

/* All zeros is empty. */
typedef struct {
    VECTOR(item_t) ring, kept;
    size_t oldest;    /* in the ring, once that is full */
    uint64_t horizon; /* no item that has left the ring ends later */
    uint64_t origin;
    bool is_thinned;
    uint64_t least_weight[ITEM_KINDS];
    uint64_t seen[ITEM_KINDS];
    close_up_t close_ups[CLOSE_UPS];
    size_t close_up_count;
} items_t;

void items_add(items_t *items, const item_t *item);

/* Leaves `kept` sorted by kind, lane and start, with the longer of two first. */
void items_finish(items_t *items);
void items_free(items_t *items);

#endif
