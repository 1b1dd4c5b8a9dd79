#include "cli/launch/environment.h"

#include "base/alloc.h"

#include <string.h>

static variable_t *find(const environment_t *environment, const char *name)
{
    for (size_t i = 0; i < environment->count; i++)
        if (strcmp(environment->items[i].name, name) == 0)
            return &environment->items[i];
    return NULL;
}

void environment_set(environment_t *environment, const char *name, const char *value)
{
    const variable_t variable = {name, value ? xstrdup(value) : NULL};
    variable_t *const known = find(environment, name);
    if (known) {
        free(known->value);
        *known = variable;
    } else {
        VECTOR_PUSH(environment, variable);
    }
}

void environment_append(environment_t *environment, const char *name, const char *item)
{
    const variable_t *const known = find(environment, name);
    const char *const before = known ? known->value : getenv(name);
    char *const value = before && *before ? xprintf("%s:%s", before, item) : xstrdup(item);
    environment_set(environment, name, value);
    free(value);
}

void environment_apply(const environment_t *environment)
{
    for (size_t i = 0; i < environment->count; i++) {
        const variable_t *const variable = &environment->items[i];
        variable->value ? setenv(variable->name, variable->value, 1) : unsetenv(variable->name);
    }
}

void environment_free(environment_t *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        free(environment->items[i].value);
    VECTOR_FREE(environment);
}
