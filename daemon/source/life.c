#include "daemon/source/life.h"

#include "daemon/io/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* Linux 6.5 */
#endif

#define CALM_PERIOD_NS TT_NS_PER_S
#define SUSPECT_PERIOD_NS (TT_NS_PER_MS / 2)
#define SUSPECT_FOR_NS (100 * TT_NS_PER_MS)
#define NEXT_IMAGE_WAIT_NS (50 * TT_NS_PER_MS)
#define SURVIVAL_WAIT_NS TT_NS_PER_S

static void process_ended(void *owner, int result)
{
    life_t *const life = owner;
    life->process_ended = result > 0;
    life_suspect(life);
}

void life_watch(life_t *life, io_t *io, pid_t pid, int connection)
{
    *life = (life_t){.pid = pid, .pidfd = -1, .watch = {.io = io, .done = process_ended, .owner = life}};
    socklen_t size = sizeof life->pidfd;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERPIDFD, &life->pidfd, &size) != 0)
        life->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (life->pidfd >= 0)
        io_submit(&life->watch, (io_request_t){.kind = IO_READABLE, .fd = life->pidfd});
}

void life_suspect(life_t *life)
{
    life->due_ns = 0;
    life->suspect_until_ns = tt_host_ns() + SUSPECT_FOR_NS;
}

static bool process_has_ended(const life_t *life)
{
    return life->process_ended || (life->pidfd < 0 && life->pid > 0 && kill(life->pid, 0) != 0 && errno == ESRCH);
}

static bool image_is_gone(const life_t *life, const source_t *source)
{
    if (!source->identity.locked)
        return process_has_ended(life) || life->replaced;
    return flock(source->fd, LOCK_EX | LOCK_NB) == 0 && flock(source->fd, LOCK_UN) == 0;
}

typedef enum { HIDDEN, EXITING, GOING_ON } outlook_t;

static outlook_t outlook(const life_t *life)
{
    if (process_has_ended(life) || life->pid <= 0)
        return EXITING;
    const process_t process = process_read(life->pid);
    return !process.is_visible ? HIDDEN : process.is_exiting ? EXITING : GOING_ON;
}

/* `_exit` runs no destructor, so it leaves no flag. The process may be reaped between the two questions. */
static bool left_by_its_own_call(const life_t *life)
{
    return life->process_ended &&
           ((life->pid > 0 && process_read(life->pid).has_exited) || process_was_reaped_after_exit(life->pidfd));
}

run_outcome_t life_check(life_t *life, const source_t *source, uint64_t now_ns, bool hurry)
{
    if (now_ns < life->due_ns && !hurry)
        return RUN_RUNNING;
    life->due_ns =
        now_ns < life->suspect_until_ns ? now_ns + SUSPECT_PERIOD_NS : (now_ns / CALM_PERIOD_NS + 1) * CALM_PERIOD_NS;
    if (!life->gone_since_ns && !image_is_gone(life, source))
        return RUN_RUNNING;
    if (atomic_load(&source->header->exited))
        return RUN_EXITED;
    const outlook_t process = outlook(life);
    if (life->replaced || process == GOING_ON)
        return RUN_EXEC;
    if (!life->gone_since_ns)
        life->gone_since_ns = now_ns;
    /* A short-lived next image may still announce itself; a process that we cannot see shows an exec by living on. */
    if (!hurry && now_ns - life->gone_since_ns < (process == HIDDEN ? SURVIVAL_WAIT_NS : NEXT_IMAGE_WAIT_NS)) {
        life->due_ns = now_ns + 10 * SUSPECT_PERIOD_NS;
        return RUN_RUNNING;
    }
    if (process == HIDDEN && !hurry)
        return RUN_EXEC;
    return left_by_its_own_call(life) ? RUN_EXITED : RUN_DIED;
}

bool life_release(life_t *life)
{
    io_cancel(&life->watch);
    if (life->watch.pending)
        return false;
    if (life->pidfd >= 0)
        close(life->pidfd);
    life->pidfd = -1;
    return true;
}
