#include "daemon/io/lock.h"

#include "shm/clock.h"

#include <errno.h>
#include <sys/file.h>

#define TRIES 100
#define PAUSE_NS (5 * TT_NS_PER_MS)

bool lock_against_rivals(int fd)
{
    for (int tries = 0; tries < TRIES; tries++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    return false;
}
