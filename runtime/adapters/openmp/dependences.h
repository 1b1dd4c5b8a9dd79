/* The edges between sibling tasks, built from their `depend` clauses. libomp's own task_dependence callback leaves out
 * a predecessor that has already finished. */
#ifndef TT_ADAPTERS_OPENMP_DEPENDENCES_H
#define TT_ADAPTERS_OPENMP_DEPENDENCES_H

#include "runtime/adapters/openmp/task.h"

/* The clauses of a new task; or of a taskwait, when `task` awaits its inputs. */
void dependences_add(struct task *task, const ompt_dependence_t *clauses, int count);

/* Marks `task` finished, and lets its successors go. */
void dependences_finish(struct task *task);

/* No later child of `parent` can depend on an earlier one. */
void dependences_forget(struct task *parent);

#endif
