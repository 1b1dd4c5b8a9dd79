/* The runtime's state: its VPs, its cores, and what the cores share. One tt_run() uses it at a time.
 *
 * Locks are taken in this order: guards (by address), then one of a core's locks or the pool's.
 */
#ifndef TT_SCHED_STATE_H
#define TT_SCHED_STATE_H

#include "runtime/sched/context.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <ticktrail/runtime.h>

#define CACHE_LINE 64
#define MAX_SLOTS 64
#define NEVER UINT64_MAX

/* Stacks come in the powers of two between these. */
#define MIN_STACK_LOG 14
#define MAX_STACK_LOG 30
#define STACK_CLASSES (MAX_STACK_LOG - MIN_STACK_LOG + 1)

typedef atomic_uint spin_t;
typedef struct core core_t;

/* The guards that a request holds; either may be NULL. */
typedef struct {
    spin_t *low, *high;
} guards_t;

typedef enum {
    VP_FREE,    /* in the pool */
    VP_ACTIVE,  /* running, or able to */
    VP_WAITING, /* on wait_queue, a timer or both */
    VP_ENDING,  /* its exit request is with the master */
    VP_KEPT,    /* ended, and not yet released */
} vp_state_t;

/* What the Itanium C++ ABI keeps for each thread. */
typedef struct {
    void *caught;
    unsigned uncaught;
} exceptions_t;

struct tt_vp {
    alignas(CACHE_LINE) context_t context;
    core_t *core; /* where it runs, last ran or was made ready */
    tt_vp_t *next, *previous;
    const tt_assigner_t *assigner; /* NULL: work stealing */
    uint64_t id;
    uint64_t unit; /* the one that is running, or else the next */
    int result;
    vp_state_t state;
    uint32_t float_mode; /* these two while it is not running */
    exceptions_t exceptions;

    tt_request_type_t *type;
    const void *site;
    tt_request_t request;
    tt_queue_t *wait_queue;
    uint64_t deadline;

    const tt_language_t *language;
    void *(*function)(void *);
    void *arg;
    void *exit_object;
    unsigned stack_class;

    struct {
        core_t *core; /* whose heap it is in, or NULL */
        tt_vp_t *child, *sibling;
        tt_vp_t *before; /* its parent, if it is the first child, or else its elder sibling */
    } timer;

    alignas(max_align_t) unsigned char data[TT_VP_DATA_SIZE];
};

typedef struct {
    tt_vp_t *top;
    size_t count;
} free_list_t;

struct core {
    /* Other cores read and lock these. */
    struct {
        alignas(2 * CACHE_LINE) spin_t lock;
        atomic_uint passes; /* of the master: shows whether the core is getting on */
        atomic_size_t count;
        tt_queue_t line;   /* oldest first */
        tt_queue_t nested; /* newest first: see TT_REQUEST_DEPTH_FIRST */
    } ready;
    struct {
        alignas(CACHE_LINE) spin_t lock;
        _Atomic uint64_t earliest;
        tt_vp_t *root;
    } timers;

    /* The core's own. */
    alignas(2 * CACHE_LINE) context_t context;
    tt_vp_t *woken, **woken_end; /* made ready by the current handler, and held back until its guards are free */
    guards_t held;               /* by a VP that suspends as VP_WAITING: see request.c */
    int fast_calls_left;         /* in this unit */
    bool may_skip;               /* see tt_start_unit_() */
    uint32_t skipped;            /* events since the last unit ended */
    uint32_t float_mode;         /* the thread's, between units */
    exceptions_t *exceptions;    /* the thread's; NULL in a program without C++ */
    unsigned filled;             /* slots */
    unsigned index, cpu;
    unsigned neighbour, neighbour_passes; /* the core being watched for balance, and what was last seen of it */
    unsigned assigner_turn;
    uint64_t next_balance;
    tt_vp_t *slots[MAX_SLOTS];
    free_list_t free[STACK_CLASSES];
    pthread_t thread;
    void *signal_stack;

    /* Under the lock in idle.c. */
    pthread_cond_t wake_up;
    bool parked;
};

typedef struct {
    /* See idle.c. */
    struct {
        alignas(2 * CACHE_LINE) atomic_uint searching;
        atomic_uint parked;
    };

    /* Fixed during a run. */
    core_t *cores;
    unsigned core_count, slot_count;
    bool alone;           /* one core, so locks are not needed */
    bool guarded;         /* stacks */
    int fast_calls;       /* that a unit may make while other VPs wait; 0 under TT_ALWAYS_SUSPEND */
    unsigned stack_class; /* the default */
    const tt_assigner_t *assigner;
    atomic_uint assigner_count; /* but this grows: see assigners.c */
} runtime_t;

#pragma GCC visibility push(hidden)
extern runtime_t tt_runtime;

/* The VP that this thread is running, or NULL. A VP can resume on another thread, and a compiler may keep a
 * thread-local's address: so a function reads this only before it switches. */
extern _Thread_local tt_vp_t *tt_current __attribute__((tls_model("initial-exec")));
#pragma GCC visibility pop

#endif
