/* Waits that no thread of the program ends: sleeps, and waits for descriptors and signals. They take no latch, so they
 * stay safe in a signal handler, and they count only in a thread that is a VP already.
 *
 * A call that might not block is first made with no time to wait, and ends a unit only if that finds nothing. */
#undef _FORTIFY_SOURCE /* its inline versions would clash with ours */

#include "runtime/adapters/pthread/wait.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>

static const struct timespec no_time;

static bool is_recorded(void)
{
    return tt_adapter_thread_.running && !tt_adapter_thread_.busy && tt_wanted(TT_BLOCK);
}

static struct vp *begin(struct request *request, const void *caller)
{
    struct vp *const vp = tt_adapter_thread_.running;
    tt_adapter_thread_.busy = true;
    vp_suspend(request, tt_adapter_call_site_(caller));
    vp_block(vp, NULL);
    tt_adapter_thread_.busy = false;
    return vp;
}

/* A signal handler may have forked meanwhile, and the child has no VP. */
static void end(void *vp)
{
    if (!tt_adapter_thread_.own || tt_adapter_thread_.running)
        return;
    tt_adapter_thread_.busy = true;
    vp_unblock(vp, 0);
    vp_resume(vp);
    tt_adapter_thread_.busy = false;
}

#define WAIT(request, call)                                                                                            \
    do {                                                                                                               \
        if (!is_recorded())                                                                                            \
            return (call);                                                                                             \
        struct vp *const vp = begin(REQUEST(request), CALLER);                                                         \
        const __auto_type result = WAIT_WITH_HANDLER(call, end, vp);                                                   \
        end(vp);                                                                                                       \
        return result;                                                                                                 \
    } while (0)

#define SLEEP(function, ...) WAIT("pthread.sleep", NEXT(function)(__VA_ARGS__))

/* `try` gives 0 where `call` would block. */
#define POLL(may_block, try, call)                                                                                     \
    do {                                                                                                               \
        if (!is_recorded() || !(may_block))                                                                            \
            return (call);                                                                                             \
        const int found = (try);                                                                                       \
        if (found)                                                                                                     \
            return found;                                                                                              \
        WAIT("pthread.poll", call);                                                                                    \
    } while (0)

EXPORT unsigned sleep(unsigned seconds)
{
    SLEEP(sleep, seconds);
}

EXPORT int usleep(useconds_t microseconds)
{
    SLEEP(usleep, microseconds);
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *left)
{
    SLEEP(nanosleep, time, left);
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    SLEEP(clock_nanosleep, clock, flags, time, left);
}

EXPORT int thrd_sleep(const struct timespec *time, struct timespec *left)
{
    SLEEP(thrd_sleep, time, left);
}

/* False for a time that is not valid too, which libc alone must answer. */
static bool allows_wait(const struct timespec *time)
{
    return !time ||
           (time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < 1000000000 && (time->tv_sec || time->tv_nsec));
}

EXPORT int poll(struct pollfd *files, nfds_t count, int ms)
{
    POLL(ms != 0, count ? NEXT(poll)(files, count, 0) : 0, NEXT(poll)(files, count, ms));
}

EXPORT int ppoll(struct pollfd *files, nfds_t count, const struct timespec *time, const sigset_t *mask)
{
    POLL(allows_wait(time), NEXT(ppoll)(files, count, &no_time, mask), NEXT(ppoll)(files, count, time, mask));
}

/* What _FORTIFY_SOURCE makes of those two. */
EXPORT int __poll_chk(struct pollfd *files, nfds_t count, int ms, size_t size);
EXPORT int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *time, const sigset_t *mask,
                       size_t size);

int __poll_chk(struct pollfd *files, nfds_t count, int ms, size_t size)
{
    POLL(ms != 0, NEXT(__poll_chk)(files, count, 0, size), NEXT(__poll_chk)(files, count, ms, size));
}

int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *time, const sigset_t *mask, size_t size)
{
    POLL(allows_wait(time), NEXT(__ppoll_chk)(files, count, &no_time, mask, size),
         NEXT(__ppoll_chk)(files, count, time, mask, size));
}

EXPORT int epoll_wait(int set, struct epoll_event *events, int most, int ms)
{
    POLL(ms != 0, NEXT(epoll_wait)(set, events, most, 0), NEXT(epoll_wait)(set, events, most, ms));
}

EXPORT int epoll_pwait(int set, struct epoll_event *events, int most, int ms, const sigset_t *mask)
{
    POLL(ms != 0, NEXT(epoll_pwait)(set, events, most, 0, mask), NEXT(epoll_pwait)(set, events, most, ms, mask));
}

#if __GLIBC_PREREQ(2, 35)
EXPORT int epoll_pwait2(int set, struct epoll_event *events, int most, const struct timespec *time,
                        const sigset_t *mask)
{
    POLL(allows_wait(time), NEXT(epoll_pwait2)(set, events, most, &no_time, mask),
         NEXT(epoll_pwait2)(set, events, most, time, mask));
}
#endif

/* A select that finds nothing empties its sets, so they are put back. Sets that are larger than fd_set are not tried.
 */
static int try_select(int count, fd_set *const sets[3], const sigset_t *mask)
{
    if (count <= 0 || count > FD_SETSIZE)
        return 0;
    const size_t bytes = (size_t)(count + NFDBITS - 1) / NFDBITS * sizeof(fd_mask);
    fd_set saved[3];
    for (int i = 0; i < 3; i++)
        if (sets[i])
            memcpy(&saved[i], sets[i], bytes);
    const int found = NEXT(pselect)(count, sets[0], sets[1], sets[2], &no_time, mask);
    for (int i = 0; i < 3 && !found; i++)
        if (sets[i])
            memcpy(sets[i], &saved[i], bytes);
    return found;
}

EXPORT int select(int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *time)
{
    POLL(!time || (time->tv_sec >= 0 && time->tv_usec >= 0 && (time->tv_sec || time->tv_usec)),
         try_select(count, (fd_set *const[]){reads, writes, errors}, NULL),
         NEXT(select)(count, reads, writes, errors, time));
}

EXPORT int pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *time,
                   const sigset_t *mask)
{
    POLL(allows_wait(time), try_select(count, (fd_set *const[]){reads, writes, errors}, mask),
         NEXT(pselect)(count, reads, writes, errors, time, mask));
}

/* A signal of the set that is pending already, or 0. */
static int try_signals(const sigset_t *signals, siginfo_t *info)
{
    const int saved = errno;
    const int number = NEXT(sigtimedwait)(signals, info, &no_time);
    errno = saved;
    return number > 0 ? number : 0;
}

EXPORT int sigtimedwait(const sigset_t *signals, siginfo_t *info, const struct timespec *time)
{
    POLL(allows_wait(time), try_signals(signals, info), NEXT(sigtimedwait)(signals, info, time));
}

EXPORT int sigwaitinfo(const sigset_t *signals, siginfo_t *info)
{
    POLL(true, try_signals(signals, info), NEXT(sigwaitinfo)(signals, info));
}

EXPORT int sigwait(const sigset_t *signals, int *number)
{
    const int pending = is_recorded() ? try_signals(signals, NULL) : 0;
    if (pending) {
        *number = pending;
        return 0;
    }
    WAIT("pthread.poll", NEXT(sigwait)(signals, number));
}

EXPORT int sigsuspend(const sigset_t *mask)
{
    WAIT("pthread.poll", NEXT(sigsuspend)(mask));
}

EXPORT int pause(void)
{
    WAIT("pthread.poll", NEXT(pause)());
}
