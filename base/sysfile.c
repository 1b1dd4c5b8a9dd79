#include "base/sysfile.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

size_t tt_read_sysfile(const char *path, char *text, size_t size)
{
    const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = 0;
    if (fd >= 0) {
        length = syscall(SYS_read, fd, text, size - 1);
        syscall(SYS_close, fd);
    }
    length = length < 0 ? 0 : length;
    text[length] = '\0';
    return (size_t)length;
}
