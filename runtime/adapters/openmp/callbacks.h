/* What libomp calls. tool.c registers these. */
#ifndef TT_ADAPTERS_OPENMP_CALLBACKS_H
#define TT_ADAPTERS_OPENMP_CALLBACKS_H

#include "runtime/adapters/openmp/task.h"

/* `address` if it is in the program; libomp sometimes gives NULL or its own code, and then the task's site serves. */
const void *site_or_enclosing(const void *address, const struct task *task);

/* Whether libomp was called from one of the adapter's wrappers; from within itself. */
bool is_our_code(const void *address);
bool is_runtime_code(const void *address);

/* regions.c */
void on_thread_begin(ompt_thread_t type, ompt_data_t *thread);
void on_thread_end(ompt_data_t *thread);
void on_parallel_begin(ompt_data_t *encountering, const ompt_frame_t *frame, ompt_data_t *parallel, unsigned requested,
                       int flags, const void *address);
void on_parallel_end(ompt_data_t *parallel, ompt_data_t *encountering, int flags, const void *address);
void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *data, unsigned size,
                      unsigned index, int flags);
void barrier_begin(struct task *task, const void *site);
void barrier_end(struct task *task);

/* loops.c */
void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *data, uint64_t count,
             const void *address);

/* untied.c. Whether the first part of an untied task can be left out. */
bool untied_starts_empty(void);

/* tasking.c */
void on_task_create(ompt_data_t *encountering, const ompt_frame_t *frame, ompt_data_t *data, int flags,
                    int has_dependences, const void *address);
void on_dependences(ompt_data_t *data, const ompt_dependence_t *clauses, int count);
void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next);
void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *data,
                    const void *address);
void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                         ompt_data_t *data, const void *address);

/* locks.c */
void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t lock,
                      const void *address);
void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *address);
void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void *address);
void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t lock, const void *address);

#endif
