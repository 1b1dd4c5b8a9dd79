/* Worksharing loops. Each member's part of one is a span that is named after the schedule. */
#ifndef TT_ADAPTERS_OPENMP_LOOPS_H
#define TT_ADAPTERS_OPENMP_LOOPS_H

#include "runtime/adapters/openmp/task.h"

/* libomp tells a tool neither the schedule nor, behind our wrappers, the site. So the wrappers leave them here for
 * the length of their call. */
extern PER_THREAD struct loop announced_loop;

/* gcc divides a static loop by itself, and only asks for the team's size, perhaps once for several loops. */
void loops_size_asked(const void *site);

/* The member has left a barrier. */
void loops_next_phase(struct task *member);

#endif
