/* Threads and processes as the kernel saw them. What kernel.c and os_*.c share. */
#ifndef TT_ANALYSIS_MODEL_OS_H
#define TT_ANALYSIS_MODEL_OS_H

#include "analysis/model/state.h"

/* The end of a thread or of a process, which may wake a thread without a `wakeup` event. */
typedef struct {
    uint64_t ts;
    uint32_t task, creator; /* that thread's id; 0 once it has been joined */
    bool is_process;
    uint32_t lane;
} ending_t;

typedef struct {
    uint32_t pid, parent, creator, threads;
    uint32_t program, label;
    uint32_t working, working_tids; /* threads that can run and do not spin; their ids, XORed */
    uint32_t last_unit;             /* the task of the latest to end */
    uint32_t end;                   /* the task that it ends with, so far */
    bool leader_has_ended;
    uint64_t leader_ended_at;
    VECTOR(ending_t) endings; /* of its threads and its children, oldest first */
} process_t;

struct os_thread {
    lane_t lane;
    kernel_t *kernel;
    process_t *process;
    uint32_t creator;
    thread_t *twin; /* the same thread in a run with units or spans; or NULL */

    os_state_t state;
    uint64_t since, cpu_ns, ready_ns, blocked_ns;
    uint64_t sampled_at; /* or when it came on the CPU, if that is later */
    uint32_t last_sample;
    uint64_t spin_ns;                  /* that samples have found, and that is not yet accounted for */
    uint32_t spin_signs;               /* in a row: samples that spin, and yields */
    bool is_working, is_seen_spinning; /* the second: by its latest sample */
    uint64_t switched_in_at;
    phase_t activity; /* what it does when it is on the CPU */

    uint32_t own_task;
    uint32_t task;        /* that it runs: its own, a VP's, or 0 in a scheduler's loop */
    bool in_unit, in_mpi; /* the second is like the next */
    bool in_call;         /* in a wait of the pthread adapter's, which writes the task's segments meanwhile */

    uint64_t stopped_at, woken_early_at;
    uint32_t block_label, ready_label, slept_in; /* the last outlasts a preemption */
    uint32_t waker, lock;                        /* of the block that is ending: 1 + a lane's index, or 0 */
    bool is_joining;   /* it has just waited for one of its threads or children, and may collect more */
    bool is_explained; /* an edge has ended its latest wait */
};

struct kernel {
    run_state_t *run;
    map_t threads, processes;
    VECTOR(uint32_t) stacks; /* by the run's numbers for frames */
    VECTOR(uint32_t) wanted; /* if it is a companion, the processes that count */
    uint64_t period_ns;
    uint32_t runnable;
    bool sees_wakers;
    bool is_punctual;     /* samples come on time, also in the kernel */
    ending_t last_ending; /* of any process */
};

/* os_threads.c */
os_thread_t *os_add(kernel_t *kernel, uint32_t tid, process_t *process);
void os_remove(model_t *model, os_thread_t *os);
void os_enter(model_t *model, os_thread_t *os, os_state_t state);
/* `waker` may be NULL. */
void os_wake(model_t *model, os_thread_t *os, edge_kind_t kind, uint32_t cause, const os_thread_t *waker);
/* The role of the wait that it is in. */
role_t os_wait_role(model_t *model, const os_thread_t *os);

/* os_spins.c */
void os_count_worker(os_thread_t *os);
void os_see_spin(model_t *model, os_thread_t *os, bool spins);

/* os_exits.c */
process_t *process_get(kernel_t *kernel, uint32_t pid);
void process_set_program(model_t *model, process_t *process, uint32_t program);
void process_free(model_t *model, kernel_t *kernel, process_t *process);
void os_exit(model_t *model, os_thread_t *os);
/* Wakes the thread by an ending during its wait, if one can have. */
bool os_wake_by_ending(model_t *model, os_thread_t *os);
/* The thread has gone on to other things. */
void os_stop_joining(model_t *model, os_thread_t *os);
/* Joins what the thread has started and has ended since; with `if_polled`, only what it seems to have polled for. */
void os_join_ended(model_t *model, const os_thread_t *os, bool if_polled);

#endif
