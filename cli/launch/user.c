#include "cli/launch/user.h"

#include "base/alloc.h"
#include "base/message.h"
#include "base/parse.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool parse_id(const char *text, uint32_t *id)
{
    uint64_t number = 0;
    const bool is_id = text && tt_parse_count(text, &number) && number < UINT32_MAX;
    *id = (uint32_t)number;
    return is_id;
}

bool user_find(const char *name, user_t *user)
{
    uint32_t number = 0;
    const bool is_number = parse_id(name, &number);
    const struct passwd *const entry = is_number ? getpwuid(number) : getpwnam(name);
    if (!entry && !is_number) {
        message("there is no user called '%s'", name);
        return false;
    }
    *user = (user_t){.uid = entry ? entry->pw_uid : number, .gid = entry ? entry->pw_gid : number};
    user->is_other = user->uid != geteuid();
    if (user->is_other && geteuid() != 0) {
        message("only root can run a command as %s. Use sudo, or leave out --user.", name);
        return false;
    }
    return true;
}

user_t user_of_sudo(void)
{
    user_t user = {0};
    user.is_other = geteuid() == 0 && parse_id(getenv("SUDO_UID"), &user.uid) &&
                    parse_id(getenv("SUDO_GID"), &user.gid) && user.uid != 0;
    return user;
}

bool user_become(const user_t *user)
{
    if (!user->is_other)
        return true;
    const struct passwd *const entry = getpwuid(user->uid);
    if ((entry ? initgroups(entry->pw_name, user->gid) : setgroups(0, NULL)) == 0 && setgid(user->gid) == 0 &&
        setuid(user->uid) == 0)
        return true;
    message("cannot become user %u: %s", user->uid, strerror(errno));
    return false;
}

bool user_can_read(const user_t *user, const char *path)
{
    if (!user->is_other)
        return access(path, R_OK) == 0;
    const pid_t pid = fork();
    if (pid == 0)
        _exit(user_become(user) && access(path, R_OK) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = 0;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

void user_set_variables(const user_t *user)
{
    static const char *const of_sudo[] = {"SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME", "SUDO_COMMAND"};
    if (!user->is_other)
        return;
    for (size_t i = 0; i < COUNT_OF(of_sudo); i++)
        unsetenv(of_sudo[i]);
    const struct passwd *const entry = getpwuid(user->uid);
    if (entry) {
        setenv("HOME", entry->pw_dir, true);
        setenv("USER", entry->pw_name, true);
        setenv("LOGNAME", entry->pw_name, true);
    }
}
