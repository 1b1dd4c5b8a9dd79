#include "cli/compress/replace.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

sigset_t ending_signals(void)
{
    static const int usual[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t endings, blocked;
    sigemptyset(&endings);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        struct sigaction action;
        if (sigaction(usual[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL && !sigismember(&blocked, usual[i]))
            sigaddset(&endings, usual[i]);
    }
    return endings;
}

bool is_interrupted(const sigset_t *endings)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigandset(&pending, &pending, endings) == 0 && !sigisemptyset(&pending);
}

bool copy_attributes(int original, const struct stat *status, int copy)
{
    static const char acl_name[] = "system.posix_acl_access";
    char acl[4096];
    const ssize_t acl_size = fgetxattr(original, acl_name, acl, sizeof acl);
    if (fchown(copy, status->st_uid, status->st_gid) != 0 && errno != EPERM)
        return false;
    if (acl_size <= 0)
        fremovexattr(copy, acl_name);
    return fchmod(copy, status->st_mode & 0666) == 0 &&
           (acl_size <= 0 || fsetxattr(copy, acl_name, acl, (size_t)acl_size, 0) == 0) &&
           futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim}) == 0;
}

bool sync_folder(const char *folder)
{
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool synced = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    if (fd >= 0)
        close(fd);
    return synced;
}
