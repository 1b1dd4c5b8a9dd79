#include "daemon/io/lock.h"

#include "daemon/io/log.h"
#include "shm/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>

#define TRIES 100
#define PAUSE_NS (5 * TT_NS_PER_MS)

bool lock_against_rivals(int fd, const char *path)
{
    for (int tries = 0; tries < TRIES; tries++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK) {
            log_warning("cannot lock %s: %s. Nothing keeps a second collector from using it.", path, strerror(errno));
            return true;
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    return false;
}

lock_state_t lock_probe(int fd)
{
    if (flock(fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? LOCK_IS_HELD : LOCK_IS_UNKNOWN;
    flock(fd, LOCK_UN);
    return LOCK_IS_FREE;
}
