/* Wherever there is a PMU: rdpmc, or arm64's registers, against `read` of the very same counter. */
#include "runtime/counters/group.h"
#include "tests/check.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Far more than the instructions or cycles of a system call's wrapper, and far less than a round's work. */
#define SLACK 50000
#define STEPS 1000000

static void skip(const char *why)
{
    printf("skipped: %s\n", why);
    exit(77);
}

static void compare(uint64_t config)
{
    const struct perf_event_attr attributes = {.size = sizeof attributes,
                                               .type = PERF_TYPE_HARDWARE,
                                               .config = config,
                                               .config1 = tt_pmu_ask_user_access,
                                               .pinned = 1,
                                               .exclude_kernel = 1,
                                               .exclude_hv = 1};
    const int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    if (fd < 0)
        skip("no PMU that this user may use");
    tt_page_t *const page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    CHECK(page != MAP_FAILED);

    uint64_t before = 0, by_read = 0, after = 0, close_rounds = 0;
    for (int round = 0; round < 20; round++) {
        const uint64_t last = after;
        for (volatile int step = 0; step < STEPS; step++)
            continue;
        usleep(100); /* so that the kernel takes the counter off the PMU and puts it back */
        const bool readable = tt_page_read(page, tt_pmu_read, &before);
        const ssize_t got = read(fd, &by_read, sizeof by_read);
        if (!readable || !tt_page_read(page, tt_pmu_read, &after))
            skip("the counter cannot be read from user space, or does not run on this core");
        CHECK_EQ(got, sizeof by_read);
        CHECK(before <= by_read && by_read <= after);
        CHECK(before - last >= STEPS / 2);
        close_rounds += after - before < SLACK;
    }
    CHECK(close_rounds > 10);
}

int main(void)
{
    compare(PERF_COUNT_HW_INSTRUCTIONS);
    compare(PERF_COUNT_HW_CPU_CYCLES);
    return 0;
}
