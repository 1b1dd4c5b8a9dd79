/* Whom a job belongs to when root starts it for somebody else, as under sudo. */
#ifndef TT_CLI_LAUNCH_USER_H
#define TT_CLI_LAUNCH_USER_H

#include <stdbool.h>
#include <sys/types.h>

/* All zeros is whoever we are. */
typedef struct {
    bool is_other;
    uid_t uid;
    gid_t gid;
} user_t;

/* By name or number. False, having said why, if there is none or we cannot become it. */
bool user_find(const char *name, user_t *user);

/* The caller of sudo, if we are its root. */
user_t user_of_sudo(void);

/* For good. False having said why. */
bool user_become(const user_t *user);

bool user_can_read(const user_t *user, const char *path);

/* Undoes what sudo did to HOME, USER and the like. */
void user_set_variables(const user_t *user);

#endif
