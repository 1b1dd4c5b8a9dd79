/* The runtime: many virtual processors (VPs) on one pinned thread for each core, and the interface by which languages
 * plug into it. Link with -lticktrail-runtime -lticktrail.
 *
 * Errors are errno values, returned. Zero a struct before you fill it in: `reserved` is for later versions.
 */
#ifndef TICKTRAIL_RUNTIME_H
#define TICKTRAIL_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tt_vp tt_vp_t;

/* Chooses which VP runs next, in place of work stealing. The runtime makes one call to an assigner at a time, and it
 * must last until tt_run() returns. Cores count from 0 to tt_core_count() - 1. */
typedef struct tt_assigner {
    /* `vp` can run, thanks to something that happened on `core`. Keep it. */
    void (*ready)(void *state, tt_vp_t *vp, unsigned core);
    /* Gives up a VP for that slot, or NULL. A core that got NULL may sleep until a VP next comes or goes. */
    tt_vp_t *(*assign)(void *state, unsigned core, unsigned slot);
    void *state;
    uint64_t reserved[5];
} tt_assigner_t;

/* For tt_config_t's flags. */
#define TT_ALWAYS_SUSPEND 1u   /* no fast paths: every call ends a unit and goes through the master */
#define TT_UNGUARDED_STACKS 2u /* more VPs on kernels before 6.13, but an overflow corrupts another stack */

/* A field that is 0 takes its default. */
typedef struct tt_config {
    unsigned cores;                /* at most this many; TICKTRAIL_CORES, or all that the caller may run on */
    unsigned slots;                /* for each core, up to 64; TICKTRAIL_SLOTS, or 1 */
    size_t stack_size;             /* 256 KiB, up to 1 GiB; the first VP gets at least 8 MiB */
    uint64_t flags;                /* none */
    const tt_assigner_t *assigner; /* for VPs whose language has none; work stealing */
    uint64_t reserved[12];
} tt_config_t;

/* A line of VPs, first in, first out. All zeros is empty. A VP is in one queue at a time. */
typedef struct tt_queue {
    tt_vp_t *first_, *last_;
    size_t length; /* for you to read */
} tt_queue_t;

/* What a handler is given. The runtime owns it, and it lasts until its VP goes on. Later versions may add fields:
 * never copy or make one. */
typedef struct tt_request {
    tt_vp_t *vp;
    void *object, *other, *data; /* as passed to tt_request() */
} tt_request_t;

/* For tt_request_type_t's flags. */
#define TT_REQUEST_SUSPENDS 1u    /* has no fast path, so its handler runs exactly once */
#define TT_REQUEST_DEPTH_FIRST 2u /* the VPs that it creates or wakes run next on this core, then its own */

/* One operation of a language. Make it static, and not const: the runtime keeps notes in `private_`. */
typedef struct tt_request_type {
    const char *name; /* in the trace: "language.operation" */
    /* Runs under the guards of the request's objects, so it must be brief, and must not make a request. Returns
     * tt_request()'s result. If it calls tt_wait() on the fast path, it may run again in the master. May be NULL. */
    int (*handler)(const tt_request_t *request);
    uint64_t flags;
    uint64_t reserved[3];
    uint64_t private_[2];
} tt_request_type_t;

/* What the VPs that a language creates have in common. It must last until tt_run() returns. */
typedef struct tt_language {
    /* Made when one of them ends, with its result as `data`. It must not wait. May be NULL. */
    tt_request_type_t *exit;
    const tt_assigner_t *assigner; /* may be NULL */
    uint64_t reserved[6];
} tt_language_t;

/* The size of tt_vp_data(). */
#define TT_VP_DATA_SIZE 64

#pragma GCC visibility push(default)

/* Runs first(arg) as a VP. `config` may be NULL. Returns 0 when every VP has ended; EDEADLK, having printed who waits
 * where, when none can ever run again; EINVAL for a bad argument; EBUSY during another tt_run(); EAGAIN without the
 * memory or threads to start. */
int tt_run(const tt_config_t *config, void *(*first)(void *), void *arg);

/* How many cores the runtime has, or 0 while tt_run() is not running. */
unsigned tt_core_count(void);

/* ---- For languages: from a VP ---- */

/* The calling VP, or NULL if the caller is none. */
tt_vp_t *tt_vp_self(void);

/* Has the type's handler run, and returns its result, or the one given to tt_wake(); EPERM outside a VP; EINVAL for an
 * unknown flag. `object` and `other` are any addresses, or NULL: handlers that name the same address never overlap. For
 * `site`, pass TT_CALLER. */
int tt_request(tt_request_type_t *type, void *object, void *other, void *data, const void *site);

/* For an operation that can often be done with an atomic instruction and no request. Returns the calling VP's id if
 * that is allowed now, and 0 if it has to be a request. Pass whether this is a good moment to let other VPs run. */
uint64_t tt_fast_path(int may_yield);

/* Ends the calling VP as if its function had returned `result`. Returns only if the caller is no VP. */
void tt_vp_exit(void *result, const void *site);

/* ---- For languages: from a handler, with the request that it was given ---- */

/* Puts the request's VP in `queue`, which belongs to the request's `object`, once the handler returns. Returns 0.
 * Unless the type has TT_REQUEST_SUSPENDS, a handler that calls this must change nothing. */
int tt_wait(const tt_request_t *request, tt_queue_t *queue);

/* The same, but at `deadline_ns` on CLOCK_MONOTONIC the VP leaves the queue, which may be NULL, with ETIMEDOUT. */
int tt_wait_until(const tt_request_t *request, tt_queue_t *queue, uint64_t deadline_ns);

/* Lets the first VP in `queue` go on with `result`. Returns that VP's request, which the handler may use until it
 * returns, or NULL if the queue is empty. */
const tt_request_t *tt_wake(const tt_request_t *request, tt_queue_t *queue, int result);

/* Records that the request need not wait, thanks to the VP with that id. */
void tt_depend(const tt_request_t *request, uint64_t vp_id);

/* Whether tt_depend() records anything at present. */
int tt_depend_wanted(void);

/* Creates a VP that runs function(arg) after the handler returns. Its exit request names `object`, or the VP itself if
 * that is NULL. A `stack_size` of 0 is the default. Returns NULL without a stack or a valid assigner. */
tt_vp_t *tt_vp_create(const tt_request_t *request, const tt_language_t *language, void *(*function)(void *), void *arg,
                      void *object, size_t stack_size);

/* From an exit handler: keeps the VP, and its data, until some later handler releases it. */
void tt_vp_keep(const tt_request_t *request);
void tt_vp_release(const tt_request_t *request, tt_vp_t *vp);

/* ---- For languages and assigners ---- */

uint64_t tt_vp_id(const tt_vp_t *vp);                   /* as in the trace */
void *tt_vp_arg(const tt_vp_t *vp);                     /* what its function was given */
const tt_language_t *tt_vp_language(const tt_vp_t *vp); /* NULL for the first VP */
void *tt_vp_data(tt_vp_t *vp);                          /* for its language; zeroed at first, aligned for any type */

/* For an assigner's own queues. tt_queue_pop() returns NULL if there is no VP. */
void tt_queue_push(tt_queue_t *queue, tt_vp_t *vp);
tt_vp_t *tt_queue_pop(tt_queue_t *queue);

#pragma GCC visibility pop

/* In the function that a program calls, which must not be inlined: where it was called from. */
#define TT_CALLER __builtin_return_address(0)

static inline __attribute__((always_inline, unused)) int tt_at_line_(int result, int line)
{
    __asm__ __volatile__("" : : "g"(line));
    return result;
}

/* Wraps a call that returns int so that TT_CALLER sees this very line: the compiler can neither turn the call into a
 * jump nor merge it with another. */
#define TT_CALL(call) tt_at_line_((tt_at_line_(0, __LINE__), call), __LINE__)

#ifdef __cplusplus
}
#endif

#endif
