/* A kernel thread as a VP, from when it is first seen until it ends or the process exits. */
#ifndef TT_ADAPTERS_COMMON_THREAD_H
#define TT_ADAPTERS_COMMON_THREAD_H

#include "runtime/adapters/common/vp.h"

#include <pthread.h>

/* Each adapter that links this file defines these two. */
void adapter_run_begins(void);
void adapter_thread_ends(void); /* on that thread, between its last unit and its vp_exit */

/* Runs as a constructor, or earlier if a thread is adopted earlier. */
void thread_set_up(void);

/* The calling thread's own VP. If it has none, one is made and started. NULL when there is no memory. */
struct vp *thread_adopt(void);

/* Makes the calling thread the VP that vp_create() gave this id. */
void thread_start(uint64_t id, const void *entry);

/* Where the thread's last unit ends, if not in its entry function. */
void thread_leaves_at(const void *site);

/* The VP of the last thread by this name if it has ended, or 0. libc reuses names, so the answer is about an earlier
 * thread until the new one has started. */
uint64_t thread_ended_vp(pthread_t thread);

/* For a forked child that cannot wait for this file's fork handler, which then has nothing left to do. */
void thread_forget_parent(void);

/* Around a latch that a program's own calls need. Signals wait meanwhile: a handler that stops its thread, as a garbage
 * collector's does, or that never returns, must not take the latch with it. These do not nest. */
void thread_shield(void);
void thread_unshield(void);

#endif
