#include "analysis/model/interpreter.h"

#include <string.h>

const interpreter_t *const interpreters[] = {&pthread_interpreter, &openmp_interpreter, &mpi_interpreter, NULL};

role_t role_named(const char *name)
{
    for (const interpreter_t *const *interpreter = interpreters; *interpreter; interpreter++) {
        for (const term_t *term = (*interpreter)->terms; term->name; term++) {
            const size_t length = strlen(term->name);
            if (strncmp(name, term->name, length + (term->name[length - 1] != '_')) == 0)
                return term->role;
        }
    }
    return scheduler_role(name);
}
