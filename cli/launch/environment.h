/* The variables that the command gets from us. Our own stay as they are, since the collector inherits those. */
#ifndef TT_CLI_LAUNCH_ENVIRONMENT_H
#define TT_CLI_LAUNCH_ENVIRONMENT_H

#include "base/vector.h"

typedef struct {
    const char *name;
    char *value; /* NULL unsets it */
} variable_t;

typedef VECTOR(variable_t) environment_t;

void environment_set(environment_t *environment, const char *name, const char *value);

/* Adds to the end of a list with colons. */
void environment_append(environment_t *environment, const char *name, const char *item);

/* In the forked child. */
void environment_apply(const environment_t *environment);

void environment_free(environment_t *environment);

#endif
