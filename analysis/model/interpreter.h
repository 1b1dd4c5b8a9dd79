/* What is particular to one source of events. All of them speak the scheduler's vocabulary of units, VPs and waits. */
#ifndef TT_ANALYSIS_MODEL_INTERPRETER_H
#define TT_ANALYSIS_MODEL_INTERPRETER_H

#include "analysis/model/labels.h"

typedef struct {
    const char *name;
    role_t role;
} term_t;

typedef struct {
    const char *annotation; /* by which its runs are known */
    const term_t *terms;    /* up to one without a name. A name that ends in `_` or `.` is a prefix */
    bool gaps_are_waits;    /* outside units, a thread waits */
    bool threads_are_vps;
    bool has_tasks; /* VPs that share threads, also beside those that are threads */
} interpreter_t;

extern const interpreter_t pthread_interpreter, openmp_interpreter, mpi_interpreter, kernel_interpreter;

/* Up to NULL. */
extern const interpreter_t *const interpreters[];

/* ROLE_UNREAD if it is none of them. */
role_t role_among(const term_t *terms, const char *name);

/* For a name that none of those knows. */
role_t scheduler_role(const char *name);

/* stacks.c */
role_t stack_role(frames_t frames, const char *system_call);
bool stack_spins(frames_t frames);

#endif
