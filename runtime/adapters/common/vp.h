/* VPs and their units, for the pthread and OpenMP adapters. A thread runs at most one VP at a time. */
#ifndef TT_ADAPTERS_COMMON_VP_H
#define TT_ADAPTERS_COMMON_VP_H

#include "runtime/adapters/common/host.h"
#include "runtime/trace/adapter.h"

#include <stdbool.h>
#include <ticktrail/trace.h>

struct vp {
    uint64_t id;
    uint64_t unit;        /* the one that is running, or else the next */
    _Atomic bool in_unit; /* whoever clears it records work_end */
    _Atomic bool closed;  /* its thread has ended, or the process is exiting: record no more of it */
};

/* Both adapters define this and the loader picks one, so that each suspends what the other resumed. */
extern EXPORT PER_THREAD struct adapter_thread {
    struct vp *running;
    struct vp *own; /* the thread itself, once an adapter has seen it */
    bool busy;      /* inside an adapter: a signal handler or an allocator must pass straight through */
    bool forking;   /* in a child: `own` and `running` are still the parent's */
} tt_adapter_thread_;

/* A request's name, interned on first use so that a process with no events has no run. */
struct request {
    const char *text;
    _Atomic tt_name_t name;
};

#define REQUEST(text_)                                                                                                 \
    __extension__({                                                                                                    \
        static struct request request_ = {.text = (text_)};                                                            \
        &request_;                                                                                                     \
    })

static inline uint64_t vp_running_id(void)
{
    return tt_adapter_thread_.running ? tt_adapter_thread_.running->id : 0;
}

tt_name_t request_name(struct request *request);

void vp_create(struct vp *vp, uint64_t creator, const void *site);

/* Starts the next unit on this thread, which must not be running one. */
void vp_resume(struct vp *vp);

/* Ends this thread's unit, if it has one. */
void vp_suspend(struct request *request, const void *site);

/* `vp`, which is not running, has to wait for `object`; it may go on. */
void vp_block(const struct vp *vp, const void *object);
void vp_unblock(const struct vp *vp, uint64_t waker);

void vp_depend(const struct vp *vp, uint64_t other);
void vp_exit(const struct vp *vp);

/* Records vp_exit, once, from any thread. */
void vp_close(struct vp *vp);

/* The same for the own VP of a thread that the process's exit cuts short, after ending its unit for it. */
void vp_cut_short(struct vp *vp, uint32_t tid, clockid_t cpu_clock);

#endif
