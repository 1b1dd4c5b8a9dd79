/* VPs that each touch their own number of fresh pages in every unit, until some of them have changed thread. */
#include "tests/check.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <ticktrail/thread.h>
#include <ticktrail/trace.h>
#include <unistd.h>

#define VPS 5
#define LEAST_ROUNDS 20
#define MOST_ROUNDS 2000
#define ENOUGH_MOVES 5

static atomic_int moves;

__attribute__((noinline)) void touch_and_yield(size_t count, int round)
{
    const size_t page = (size_t)getpagesize();
    volatile char *const area = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED);
    tt_mark(tt_name("pages"), count);
    for (size_t i = 0; i < count; i++)
        area[i * page] = 1;
    munmap((void *)area, count * page);
    const pid_t before = gettid();
    /* A core that runs dry now and then has to steal. */
    round % 3 ? tt_yield() : tt_nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    moves += gettid() != before;
}

void *pager(void *count)
{
    for (int round = 0; round < LEAST_ROUNDS || (round < MOST_ROUNDS && moves < ENOUGH_MOVES); round++)
        touch_and_yield((size_t)count, round);
    return NULL;
}

static void *first(void *unused)
{
    tt_thread_t vps[VPS];
    for (size_t i = 0; i < VPS; i++)
        CHECK_EQ(tt_thread_create(&vps[i], NULL, pager, (void *)(20 * (i + 1))), 0);
    for (size_t i = 0; i < VPS; i++)
        CHECK_EQ(tt_thread_join(vps[i], NULL), 0);
    return unused;
}

int main(void)
{
    return tt_run(NULL, first, NULL);
}
