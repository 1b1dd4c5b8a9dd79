#include "shm/clock.h"

#include "base/sysfile.h"

#include <stdlib.h>
#include <string.h>

const char *const tt_clock_names[TT_CLOCK_COUNT] = {TT_COUNTER_NAME, "monotonic"};

static uint64_t namespace_offset;

void tt_clock_init(void)
{
    static const char label[] = "monotonic";
    char text[128];
    /* A child that cannot see /proc any more is most likely still in its parent's namespace. */
    if (tt_read_sysfile("/proc/self/timens_offsets", text, sizeof text) == 0 ||
        strncmp(text, label, strlen(label)) != 0)
        return;
    char *rest = NULL;
    const uint64_t seconds = (uint64_t)strtoll(text + strlen(label), &rest, 10);
    namespace_offset = seconds * TT_NS_PER_S + strtoull(rest, NULL, 10);
}

bool tt_counter_is_trusted(void)
{
    char text[64];
    tt_read_sysfile("/sys/devices/system/clocksource/clocksource0/current_clocksource", text, sizeof text);
    return strcmp(text, TT_COUNTER_CLOCKSOURCE "\n") == 0;
}

uint64_t tt_posix_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * TT_NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t tt_host_ns(void)
{
    return tt_posix_ns(CLOCK_MONOTONIC) - namespace_offset;
}

tt_sync_t tt_clock_sync(tt_clock_t clock)
{
    if (clock == TT_CLOCK_MONOTONIC) {
        const uint64_t now = tt_host_ns();
        return (tt_sync_t){now, now};
    }
    /* The tightest of three brackets, since any one may be interrupted. */
    tt_sync_t best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        const uint64_t before = tt_counter_read_ordered();
        const uint64_t ns = tt_host_ns();
        const uint64_t width = tt_counter_read_ordered() - before;
        if (width <= narrowest) {
            narrowest = width;
            best = (tt_sync_t){before + width / 2, ns};
        }
    }
    return best;
}
