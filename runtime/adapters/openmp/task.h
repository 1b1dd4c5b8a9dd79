/* OpenMP tasks as VPs. Every task is one, implicit or explicit; an initial task is its thread's own. */
#ifndef TT_ADAPTERS_OPENMP_TASK_H
#define TT_ADAPTERS_OPENMP_TASK_H

#include "runtime/adapters/common/latch.h"
#include "runtime/adapters/common/vp.h"

#include <omp-tools.h>

enum { REMEMBERED_CHILDREN = 8 };

/* The first four are numbered as omp_sched_t is. */
enum schedule { SCHEDULE_NONE, SCHEDULE_STATIC, SCHEDULE_DYNAMIC, SCHEDULE_GUIDED, SCHEDULE_AUTO, SCHEDULE_RUNTIME };

struct loop {
    const void *site;
    enum schedule schedule;
    int64_t chunk;
};

/* A member's part in its team's loops. */
struct share {
    unsigned team_size;
    bool leads;
    const void *resumes_at; /* the site of the code after its latest barrier; or NULL */
    tt_name_t name;         /* of the span that is open; or 0 */

    /* Loops whose chunks are handed out are numbered from 1. */
    uint32_t drawn_loops;
    _Atomic uint32_t drawing_from; /* or 0 */
    clockid_t cpu_clock;
    uint64_t began_ns;
    _Atomic uint64_t cpu_ns_when_dry;

    uint32_t doacross_loops;
    int32_t dimensions; /* of the latest */
};

struct team {
    const void *site;
    struct loop loop; /* that gcc has combined with the region, if it has a schedule */
    bool is_gccs, has_inlined_loops;
    _Atomic uint32_t dry_loops; /* the latest that has no chunk left */
    _Atomic uint64_t doacross_number;
    struct task *encountering;
    struct task *_Atomic members;
    struct task *outer_member; /* the leading thread's, before this team */
    struct team *outer;        /* the one before it that the same thread leads */
    /* The VP that last arrived or finished a task, in even and odd rounds: a member may be one barrier ahead. */
    _Atomic uint64_t latest[2];
};

struct task_list {
    struct task **tasks;
    uint32_t count, room;
};

struct task {
    struct vp *vp;
    struct vp storage;
    _Atomic uint32_t references;
    const void *site;
    struct team *team;        /* NULL outside a parallel region */
    struct task *next_member; /* of an implicit task's team */
    const ompt_data_t *data;  /* libomp's, for an implicit task */
    struct task *parent;      /* of an explicit task, until it finishes */
    struct task *group;       /* the ancestor whose taskgroup waits for it */
    unsigned round;           /* barriers passed by the team */
    unsigned open_groups;
    _Atomic uint64_t waker; /* the last task to finish that this one may be waiting for */
    struct share *share;    /* of an implicit task */
    struct task *resumes;   /* what the thread goes back to after the current part of an untied task */
    bool has_parts, skips_part, part_is_due;
    bool splits_taskloop; /* it is libomp's own */
    bool is_undeferred;
    bool has_clauses;     /* `depend` ones, which are added before it starts */
    bool holds_parent;    /* its creator is blocked until it ends */
    bool is_waiting;      /* blocked; the thread may run other tasks meanwhile */
    bool awaits_inputs;   /* in a taskwait with dependences */
    void *child_accesses; /* dependences.c's tree of what the children read and write */

    latch_t latch; /* guards the rest */
    _Atomic bool is_finished;
    uint32_t unmet;              /* predecessors that have not finished */
    struct task_list successors; /* each with a reference */
    uint64_t last_input;         /* the predecessor that ended a taskwait with dependences */
    uint64_t finished_children[REMEMBERED_CHILDREN];
    uint32_t finished_count; /* since the last taskwait */
};

/* After an allocation has failed, the adapter says so and records nothing more. */
void task_give_up(void);
bool task_out_of_memory(void);

/* NULL when there is no memory. */
struct task *task_new(struct team *team, const void *site);
struct task *member_new(struct team *team);

struct task *task_hold(struct task *task);
void task_release(struct task *task);

/* Adds a reference to `task`. False when there is no memory. */
bool task_list_add(struct task_list *list, struct task *task);
void task_list_clear(struct task_list *list);

/* What this thread is executing; at first, its initial task. */
struct task *task_current(void);

/* The task that libomp means by `data`. Only an explicit task's holds a pointer: libomp 14 copies an implicit task's
 * into a slot that a later taskwait asserts to be empty. NULL: record nothing. */
struct task *task_from(const ompt_data_t *data);

/* This thread's implicit task in its innermost region; NULL outside any. */
struct task *task_member(void);
void task_set_member(struct task *task);

void task_forget_thread(void);

/* Makes `task`, which may be NULL, the current one. It starts a unit unless it is waiting. */
void task_switch_to(struct task *task);

/* The current task waits for `object`; it goes on. */
void task_wait(struct task *task, struct request *request, const void *site, const void *object);
void task_wake(struct task *task, uint64_t waker);

#endif
