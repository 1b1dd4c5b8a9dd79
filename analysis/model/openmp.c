/* The OpenMP adapter: each task is a VP, and a thread with none to run is waiting. */
#include "analysis/model/interpreter.h"

static const term_t terms[] = {{"omp.lock", ROLE_LOCK},
                               {"omp.critical", ROLE_LOCK},
                               {"omp.atomic", ROLE_LOCK},
                               {"omp.barrier", ROLE_BARRIER},
                               {"omp.parallel", ROLE_FORK_TEAM},
                               {"omp.task_end", ROLE_TASK_END},
                               {"omp.", ROLE_OTHER},
                               {0}};

const interpreter_t openmp_interpreter = {"adapter.openmp", terms, .gaps_are_waits = true, .has_tasks = true};
