/* Says where and why a thread blocked.
 *
 * With privilege, the kernel sends the stack along with the switch. Where it sent none, we peek: a thread that is still
 * blocked when we come to its switch_out is looked up in /proc. So long waits, which matter most, always have theirs.
 * The thread may have run and blocked again just before the peek; its switch_in then takes the answer back. */
#ifndef TT_KERNEL_WAITS_H
#define TT_KERNEL_WAITS_H

#include "kernel/syscalls.h"
#include "kernel/tasks.h"

typedef struct {
    tasks_t *tasks;
    queue_t *queue;
    syscalls_t syscalls;
    tt_name_t unknown;
    VECTOR(uint32_t) unexplained; /* tids */
    uint64_t credit_ns, peeked_ns;
    uint32_t refusals; /* since the last peek that was allowed */
    uint8_t *room;
} waits_t;

/* Needs the privilege, if `has_stacks`. */
void waits_init(waits_t *waits, tasks_t *tasks, queue_t *queue, bool has_stacks);
void waits_free(waits_t *waits);

/* For a RECORD_BLOCKING. */
void waits_prepare(waits_t *waits, thread_t *thread, const record_t *record);

/* The same for a thread that was there before us, if it is blocked now. Its events must be open already. */
void waits_adopt(waits_t *waits, thread_t *thread);

/* Queues the switch_out. */
void waits_begin(waits_t *waits, thread_t *thread, const record_t *record);

/* The thread is on a CPU again. */
void waits_end(waits_t *waits, thread_t *thread, uint64_t ns);

/* After the records up to `horizon_ns`. Returns whether a block has lacked its stack since the last call. */
bool waits_peek(waits_t *waits, uint64_t horizon_ns);

#endif
