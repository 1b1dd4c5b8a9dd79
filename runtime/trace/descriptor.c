#include "runtime/trace/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void tt_descriptor_watch(tt_descriptor_t *descriptor, int fd)
{
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        *descriptor = (tt_descriptor_t){fd, status.st_dev, status.st_ino};
    else
        descriptor->fd = -1;
}

/* Shells and jobservers use low numbers by name, and bash 255. Going past FD_SETSIZE would only grow the table. */
static int lowest_wanted(void)
{
    struct rlimit limit;
    const int top =
        getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < FD_SETSIZE ? (int)limit.rlim_cur : FD_SETSIZE;
    return top - (top < 128 ? top / 4 : 32);
}

bool tt_descriptor_adopt(tt_descriptor_t *descriptor, int fd)
{
    if (fd >= 0) {
        const int lowest = lowest_wanted();
        int moved = fcntl(fd, F_DUPFD_CLOEXEC, lowest > STDERR_FILENO ? lowest : STDERR_FILENO + 1);
        if (moved < 0 && fd <= STDERR_FILENO)
            moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (moved >= 0 || fd <= STDERR_FILENO) {
            syscall(SYS_close, fd);
            fd = moved;
        }
    }
    tt_descriptor_watch(descriptor, fd);
    return descriptor->fd >= 0;
}

bool tt_descriptor_is_ours(const tt_descriptor_t *descriptor)
{
    struct stat status;
    return descriptor->fd >= 0 && fstat(descriptor->fd, &status) == 0 && status.st_dev == descriptor->device &&
           status.st_ino == descriptor->inode;
}

void tt_descriptor_close(tt_descriptor_t *descriptor)
{
    if (tt_descriptor_is_ours(descriptor))
        syscall(SYS_close, descriptor->fd);
    descriptor->fd = -1;
}
