/* Preloaded, this gives files the flock of NFSv4: a shared lock needs a descriptor that can read, and an exclusive one
 * a descriptor that can write. With TT_NO_LOCKS set, the server's lock manager is down. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int fd, int operation)
{
    struct stat status;
    const int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
    const int is_remote = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0;
    const int is_refused = (operation & LOCK_SH && mode == O_WRONLY) || (operation & LOCK_EX && mode == O_RDONLY);
    if (is_remote && (is_refused || getenv("TT_NO_LOCKS"))) {
        errno = is_refused ? EBADF : ENOLCK;
        return -1;
    }
    return (int)syscall(SYS_flock, fd, operation);
}
