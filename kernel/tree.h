/* Turns the kernel's records, in time order, into the job's events.
 *
 *              fork                switch_in               switch_out
 *   (nothing) ------> RUNNABLE --------------> RUNNING --------------> BLOCKED
 *                        ^  ^---- preempted ------'                       |
 *                        '--------------------- wakeup -------------------'
 *
 * A thread that was there before us is UNKNOWN until its first record, unless /proc shows it blocked. The recording
 * opens with a switch_out for each blocked thread, and then a switch_in for each running one. The kernel's quirks:
 * - Only a thread of the job reports a wake-up, so BLOCKED can go straight to RUNNING.
 * - A wake-up can come while its thread is still on the way to blocking. We move it to just after the switch_out.
 * - A packet to this machine is delivered in a soft interrupt, but inside the sender's own call.
 * - A thread that execs takes over the tid of its leader, whose exit comes first. We show a fork and an exit.
 * - A set-uid exec closes the process's events, which looks like an exit.
 * - Tracepoints number threads as the root namespace does; everything else as ours does.
 * - A thread that started while we attached can have two sets of events.
 */
#ifndef TT_KERNEL_TREE_H
#define TT_KERNEL_TREE_H

#include "kernel/waits.h"

/* An event can still change until a pass has begun this long after it. */
#define TREE_SETTLING_NS (2 * TT_NS_PER_MS)

typedef struct {
    uint32_t cpu_count;
    uint64_t from_ns; /* earlier records only keep the state */
    bool may_overlap, has_stacks, is_root_namespace;
} tree_options_t;

typedef struct {
    tree_options_t options;
    tasks_t tasks;
    queue_t queue;
    waits_t waits;
    bool has_begun;
    uint64_t swept_at; /* the count of losses */
    bool has_gone_threads;
    uint64_t tidy_due_ns;
    uint64_t unfollowed;
    tt_name_t preempted, interrupt, kernel, thread, process;
} tree_t;

/* It must not move afterwards. */
void tree_init(tree_t *tree, producer_t *producer, tree_options_t options);
void tree_free(tree_t *tree);

/* A thread that is already there. */
void tree_adopt(tree_t *tree, uint32_t pid, uint32_t tid);

void tree_handle(tree_t *tree, const record_t *record);

/* After the records up to `horizon_ns`. */
void tree_tidy(tree_t *tree, uint64_t horizon_ns);

#endif
