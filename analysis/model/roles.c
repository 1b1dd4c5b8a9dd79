#include "analysis/model/state.h"

#include <string.h>

const interpreter_t *const interpreters[] = {&pthread_interpreter, &openmp_interpreter, &mpi_interpreter,
                                             &kernel_interpreter, NULL};

role_t role_among(const term_t *terms, const char *name)
{
    for (const term_t *term = terms; term->name; term++) {
        const size_t length = strlen(term->name);
        if (strncmp(name, term->name, length + (!strchr("_.", term->name[length - 1]))) == 0)
            return term->role;
    }
    return ROLE_UNREAD;
}

role_t role_named(const char *name)
{
    role_t role = ROLE_UNREAD;
    for (const interpreter_t *const *interpreter = interpreters; *interpreter && role == ROLE_UNREAD; interpreter++)
        role = role_among((*interpreter)->terms, name);
    return role == ROLE_UNREAD ? scheduler_role(name) : role;
}

const interpreter_t *interpreter_of(model_t *model, uint32_t name)
{
    uint8_t *const source = VECTOR_AT(&model->name_sources, name);
    if (!*source) {
        size_t index = 0;
        while (interpreters[index] &&
               role_among(interpreters[index]->terms, input_name(model->input, name)) == ROLE_UNREAD)
            index++;
        *source = (uint8_t)(index + 1);
    }
    return interpreters[*source - 1];
}

reason_t role_reason(role_t role, bool sees_wakers)
{
    switch (role) {
    case ROLE_SLEEP:
        return REASON_SLEEP;
    case ROLE_DISK:
        return REASON_IO;
    case ROLE_STREAM:
        return sees_wakers ? REASON_IO : REASON_UNKNOWN;
    case ROLE_POLL:
    case ROLE_CHILD:
        return sees_wakers ? REASON_OUTSIDE : REASON_UNKNOWN;
    case ROLE_LOCK:
    case ROLE_CONDITION:
    case ROLE_FUTEX:
        return sees_wakers ? REASON_SLEEP : REASON_UNKNOWN; /* it timed out */
    default:
        return REASON_UNKNOWN;
    }
}
