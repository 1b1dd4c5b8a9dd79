/* The job's live threads and processes, and their stacks as sites. */
#ifndef TT_KERNEL_TASKS_H
#define TT_KERNEL_TASKS_H

#include "kernel/procfs.h"
#include "kernel/queue.h"
#include "kernel/unwind.h"

typedef struct {
    uint32_t pid;
    uint32_t thread_count;
    uint32_t tid_sum; /* with one thread left, its tid */
    space_t space;
    space_t before_exec;  /* until the new program starts, the registers are still the old one's */
    uint64_t read_at;     /* the count of losses that `space` is good for */
    uint64_t exec_ticket; /* of an `exec` whose name may have been shortened */
    bool refuses_peeks;
} process_t;

typedef enum { THREAD_UNKNOWN, THREAD_RUNNING, THREAD_RUNNABLE, THREAD_BLOCKED } thread_state_t;

typedef struct {
    uint32_t tid, root_tid;
    process_t *process;
    thread_state_t state;
    uint32_t cpu;
    char name[THREAD_NAME_BYTES];
    uint64_t *event_ids; /* by CPU and then source: the one event that we listen to, of any that overlap */
    bool is_gone;        /* /proc no longer had it after a loss */

    /* For its next switch_out. */
    call_stack_t *block_stack;
    tt_name_t block_name;
    uint64_t blocking_ns;

    /* Of its last one. */
    uint64_t blocked_ns, block_ticket;
    uint64_t peeked_ns;
    bool awaits_peek, has_peeked_stack;

    queued_t early_wakeup; /* one that came while it was still on its CPU */
    uint64_t early_ticket;
    uint64_t packet_ns; /* when it last sent one to this machine */
} thread_t;

typedef struct {
    producer_t *producer;
    map_t threads, processes;
    map_t root_tids; /* to ours, where they differ */
    images_t images;
    uint64_t losses; /* times that records of mappings may have been lost, from 1 */
    unwound_t unwound;
} tasks_t;

void tasks_init(tasks_t *tasks, producer_t *producer);
void tasks_free(tasks_t *tasks);

static inline thread_t *tasks_find(const tasks_t *tasks, uint32_t tid)
{
    return map_find(&tasks->threads, tid, 0);
}

/* The tid must be new. So may the process be, whose memory is then read from /proc when it is needed. */
thread_t *tasks_add(tasks_t *tasks, uint32_t pid, uint32_t tid);
void tasks_remove(tasks_t *tasks, thread_t *thread);

void tasks_learn_root_tid(tasks_t *tasks, thread_t *thread, uint32_t root_tid);
thread_t *tasks_find_by_root_tid(const tasks_t *tasks, uint32_t root_tid);

/* Its process's memory, brought up to date. */
const space_t *tasks_space(tasks_t *tasks, const thread_t *thread);

/* To free. */
call_stack_t *tasks_unwind(tasks_t *tasks, const thread_t *thread, const snapshot_t *snapshot);

#endif
