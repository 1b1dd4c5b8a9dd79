/* Walks against the return addresses that the compiler itself reports. Built with and without frame pointers. */
#include "runtime/trace/unwind.h"
#include "tests/check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define LIMIT 10
#define STACK_BYTES (256 << 10)
#define FRAME __attribute__((noinline))
#define KEEP(pointer) __asm__ __volatile__("" : : "r"(pointer) : "memory")
#define ENTER() (expected[depth++] = (uintptr_t)__builtin_return_address(0))
#define LEAVE() KEEP(--depth)

static _Thread_local uintptr_t expected[64], found[LIMIT];
static _Thread_local uint32_t depth, found_count;
static _Thread_local bool was_in_handler;
static volatile size_t variable = 100;

static FRAME void walk(void)
{
    ENTER();
    found_count = tt_unwind_from(expected[depth - 1], found, LIMIT);
    was_in_handler = tt_unwind_in_signal_handler();
    LEAVE();
}

/* Of the `entered` frames in the last walk, the innermost `count` were found. */
static void check_found(uint32_t entered, uint32_t count)
{
    CHECK(found_count >= count);
    for (uint32_t i = 0; i < count; i++)
        CHECK_EQ(found[i], expected[depth + entered - 1 - i]);
}

static FRAME void with_large_frame(void)
{
    char room[70000];
    ENTER();
    KEEP(room);
    walk();
    LEAVE();
}

static FRAME void with_variable_frame(void)
{
    char room[variable];
    ENTER();
    KEEP(room);
    with_large_frame();
    LEAVE();
}

static FRAME void with_realigned_frame(void)
{
    _Alignas(256) char aligned[256];
    char room[variable];
    ENTER();
    KEEP(aligned);
    KEEP(room);
    with_variable_frame();
    LEAVE();
}

static FRAME void recurse(int left)
{
    ENTER();
    left ? recurse(left - 1) : with_realigned_frame();
    LEAVE();
}

static void *frames_of_every_shape(void *unused)
{
    for (int round = 0; round < 2000; round++) {
        recurse(1);
        check_found(6, 6);
        CHECK(!was_in_handler);
        recurse(20);
        check_found(25, LIMIT);
    }
    return unused;
}

static int compare_and_walk(const void *a, const void *b)
{
    walk();
    return memcmp(a, b, 1);
}

static FRAME void through_libc(void)
{
    char letters[] = "ba";
    qsort(letters, 2, 1, compare_and_walk);
    bool reached = false;
    for (uint32_t i = 2; i < found_count; i++)
        reached |= found[i] == (uintptr_t)__builtin_return_address(0);
    CHECK(reached);
}

static void site_elsewhere(void)
{
    CHECK_EQ(tt_unwind_from((uintptr_t)walk, found, LIMIT), 1);
    CHECK_EQ(found[0], (uintptr_t)walk);
}

static void on_signal(int number)
{
    recurse(0);
    KEEP(number);
}

static void in_a_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    raise(SIGUSR1);
    check_found(5, 5);
    CHECK(was_in_handler);
}

static volatile sig_atomic_t ticks;

static void on_tick(int number)
{
    uintptr_t frames[LIMIT];
    tt_unwind_from((uintptr_t)number, frames, LIMIT);
    ticks++;
}

static void while_interrupted(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    while (ticks < 50)
        frames_of_every_shape(NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void coroutine(void)
{
    recurse(0);
    KEEP(0);
}

/* A read beyond either end of the stack would fault. */
static void on_a_foreign_stack(void)
{
    char *const area = mmap(NULL, 3 * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + STACK_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    static ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = area + STACK_BYTES, .ss_size = STACK_BYTES};
    there.uc_link = &here;
    makecontext(&there, coroutine, 0);
    swapcontext(&here, &there);
    check_found(5, 5);
    CHECK_EQ(found_count, 5);
}

/* The two plugins differ only in the size of a frame, and the loader puts the second where the first was. */
static FRAME void through_plugin(const char *name)
{
    void *const plugin = dlopen(name, RTLD_NOW);
    CHECK(plugin);
    void (*const call)(void (*)(void)) = dlsym(plugin, "call_back");
    call(walk);
    CHECK(found_count >= 3);
    CHECK_EQ(found[2], (uintptr_t)__builtin_return_address(0));
    dlclose(plugin);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK_EQ(argc, 3);
    CHECK_EQ(pthread_create(&thread, NULL, frames_of_every_shape, NULL), 0);
    frames_of_every_shape(NULL);
    pthread_join(thread, NULL);
    through_libc();
    site_elsewhere();
    in_a_handler();
    while_interrupted();
    on_a_foreign_stack();
    through_plugin(argv[1]);
    through_plugin(argv[2]);
    return 0;
}
