/* A program that was built for gcc's libgomp, with libomp preloaded in front of it. */
#ifndef TT_ADAPTERS_OPENMP_LIBGOMP_H
#define TT_ADAPTERS_OPENMP_LIBGOMP_H

#include "runtime/adapters/openmp/task.h"

/* The site of a directive whose body gcc has made a function. Like a return address, it lies just past what it means.
 */
#define OUTLINED(function) ((const void *)((uintptr_t)(function) + 1))

bool libomp_is_preloaded(void);

/* Whether libgomp is loaded too, as of now. */
bool libgomp_is_replaced(void);

/* Call as libomp starts, before it reads its settings. */
void libgomp_prepare_runtime(void);

/* libgomp_settings.c. Gives libomp the settings of this handle's libgomp, through an environment that is lent to the
 * process until the second call. */
void libgomp_lend_settings(void *libgomp);
void libgomp_take_back_settings(void);

/* libgomp_regions.c. The region that the program last asked for on this thread, with the loop that is all of it. */
struct loop libgomp_region(void);

/* libgomp_tasks.c. Where the program last asked for a task on this thread: libomp sees only our call. */
const void *libgomp_task_site(void);

#endif
