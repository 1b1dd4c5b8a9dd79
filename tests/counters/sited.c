/* Reaches one mark by several paths. Built as a user would: optimised, without frame pointers. */
#include "tests/check.h"

#include <dlfcn.h>
#include <signal.h>
#include <ticktrail/trace.h>

#define FRAME __attribute__((noinline))
#define KEEP(value) __asm__ __volatile__("" : : "i"(value))

static volatile int route;

FRAME void leaf(void)
{
    tt_mark(tt_name("leaf"), (uint64_t)route++);
}

FRAME void left(void)
{
    leaf();
    KEEP(1);
}

FRAME void right(void)
{
    leaf();
    KEEP(2);
}

FRAME void deep(int levels)
{
    levels ? deep(levels - 1) : leaf();
    KEEP(3);
}

FRAME void handle(int number)
{
    (void)number;
    leaf();
    KEEP(4);
}

/* A scheduler's public call. */
FRAME void suspend(void)
{
    tt_event(TT_WORK_START, 1, 0, 0, NULL, 0);
    tt_event(TT_WORK_END, 1, 0, tt_name("toy.suspend"), __builtin_return_address(0), 0);
    KEEP(5);
}

FRAME void task(void)
{
    suspend();
    KEEP(6);
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    while (route < 2)
        left();
    right();
    deep(30);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESTART}, NULL);
    raise(SIGUSR1);
    void *const plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin);
    ((void (*)(void (*)(void)))dlsym(plugin, "call_back"))(leaf);
    task();
    tt_event(TT_WORK_START, 1, 1, 0, NULL, 0);
    tt_event(TT_WORK_END, 1, 1, 0, (const char *)task + 1, 0); /* a site that is on no stack */
    return 0;
}
