/* VPs that each touch their own number of fresh pages in every unit, until some of them have changed thread. */
#include "tests/check.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <ticktrail/thread.h>
#include <ticktrail/trace.h>
#include <unistd.h>

#define VPS 5
#define MOST_ROUNDS 2000
#define ENOUGH_MOVES 3

static atomic_int moves;
static tt_barrier_t barrier;

__attribute__((noinline)) void touch_and_yield(size_t count)
{
    const size_t page = (size_t)getpagesize();
    volatile char *const area = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED);
    tt_mark(tt_name("pages"), count);
    for (size_t i = 0; i < count; i++)
        area[i * page] = 1;
    munmap((void *)area, count * page);
    CHECK_EQ(tt_yield(), 0);
}

/* At the barrier one core runs dry, and afterwards it steals. */
void *pager(void *count)
{
    bool done = false;
    pid_t last_thread = 0;
    for (int round = 0; round < MOST_ROUNDS && !done; round++) {
        const pid_t thread = gettid();
        touch_and_yield((size_t)count);
        moves += round > 0 && thread != last_thread;
        last_thread = thread;
        tt_barrier_wait(&barrier);
        done = moves >= ENOUGH_MOVES;
        tt_barrier_wait(&barrier);
    }
    return NULL;
}

static void *first(void *unused)
{
    tt_thread_t vps[VPS];
    CHECK_EQ(tt_barrier_init(&barrier, NULL, VPS), 0);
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
