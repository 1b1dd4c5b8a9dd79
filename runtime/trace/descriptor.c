#include "runtime/trace/descriptor.h"

#include <fcntl.h>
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

bool tt_descriptor_adopt(tt_descriptor_t *descriptor, int fd)
{
    if (fd >= 0 && fd <= STDERR_FILENO) {
        const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        syscall(SYS_close, fd);
        fd = moved;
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
