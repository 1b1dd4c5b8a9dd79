/* What is particular to one source of events. All of them speak the scheduler's vocabulary of units, VPs and waits. */
#ifndef TT_ANALYSIS_MODEL_INTERPRETER_H
#define TT_ANALYSIS_MODEL_INTERPRETER_H

#include "analysis/model/roles.h"

typedef struct {
    const char *name;
    role_t role;
} term_t;

typedef struct {
    const char *annotation; /* by which its runs are known */
    const term_t *terms;    /* up to one without a name. A name that ends in `_` is a prefix */
    bool gaps_are_waits;    /* outside units, a thread waits */
    bool threads_are_vps;
} interpreter_t;

extern const interpreter_t pthread_interpreter, openmp_interpreter, mpi_interpreter;

/* Up to NULL. */
extern const interpreter_t *const interpreters[];

/* For a name that none of those knows. */
role_t scheduler_role(const char *name);

#endif
