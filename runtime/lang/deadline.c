#include "runtime/lang/deadline.h"

#define NS_PER_SECOND 1000000000
/* About 146 years, so that two such times can be added. */
#define LONGEST_NS (UINT64_C(1) << 62)

static bool is_valid(const struct timespec *time)
{
    return time && time->tv_nsec >= 0 && time->tv_nsec < NS_PER_SECOND;
}

static uint64_t to_ns(const struct timespec *time)
{
    if (time->tv_sec < 0)
        return 0;
    if ((uint64_t)time->tv_sec >= LONGEST_NS / NS_PER_SECOND)
        return LONGEST_NS;
    return (uint64_t)time->tv_sec * NS_PER_SECOND + (uint64_t)time->tv_nsec;
}

static uint64_t now_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return to_ns(&now);
}

bool tt_deadline_after(const struct timespec *duration, uint64_t *deadline)
{
    if (!is_valid(duration) || duration->tv_sec < 0)
        return false;
    *deadline = now_on(CLOCK_MONOTONIC) + to_ns(duration);
    return true;
}

bool tt_deadline_at(clockid_t clock, const struct timespec *time, uint64_t *deadline)
{
    if (!is_valid(time))
        return false;
    /* The caller's clock is read first, so that any delay in between makes the deadline late rather than early. */
    const uint64_t then = to_ns(time), now = now_on(clock);
    *deadline = now_on(CLOCK_MONOTONIC) + (then > now ? then - now : 0);
    return true;
}
