/* cost THREADS ROUNDS EVENTS PAUSE_MS METHOD...: slices of each method in turn, on one CPU for each thread, with a
 * pause in which the collectors catch up. Prints a line for each slice of each thread: the method, and ns an event. */
#include "base/clock.h"
#include "shm/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ticktrail/trace.h>
#include <unistd.h>

#ifdef WITH_LTTNG
#include "bench/trace/lttng.h"
#endif

/* Aligned, so that where the linker happens to put a short loop favours no method. */
#define SLICE static __attribute__((noinline, aligned(64))) void

static tt_name_t name;
static uint64_t rounds, events, pause_ms;
static char **wanted;
static pthread_barrier_t together;
static FILE *log_file;

SLICE read_clock(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        __asm__ __volatile__("" : : "r"(tt_counter_read()));
}

SLICE mark(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        tt_mark(name, i);
}

SLICE span(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        tt_begin(name, i);
        tt_end(name, i);
    }
}

SLICE run_units(uint64_t count)
{
    for (uint64_t i = 0; i < count / 2; i++) {
        tt_event(TT_WORK_START, 1, i, 0, NULL, 0);
        tt_event(TT_WORK_END, 1, i, name, __builtin_return_address(0), 0);
    }
}

SLICE print(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        fprintf(log_file, "mark,%" PRIu64 ",%" PRIu64 "\n", tt_counter_read(), i);
        fflush(log_file);
    }
}

#ifdef WITH_LTTNG
SLICE trace_point(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        lttng_ust_tracepoint(bench, mark, name, i);
}
#endif

static const struct {
    const char *name;
    void (*slice)(uint64_t count);
    uint64_t divisor; /* keeps the slow ones' slices short */
} methods[] = {
    {"clock", read_clock, 1},  {"mark", mark, 1}, {"span", span, 2}, {"event", run_units, 1}, {"fprintf", print, 50},
#ifdef WITH_LTTNG
    {"lttng", trace_point, 1},
#endif
};

static void pin(uint64_t index)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&one);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void time_slice(const char *method)
{
    for (size_t i = 0; i < sizeof methods / sizeof methods[0]; i++) {
        if (strcmp(method, methods[i].name) != 0)
            continue;
        const uint64_t count = events / methods[i].divisor;
        pthread_barrier_wait(&together);
        const uint64_t began = monotonic_ns();
        methods[i].slice(count);
        const uint64_t took = monotonic_ns() - began;
        printf("%s %.3f\n", method, (double)took / (double)count);
        usleep((useconds_t)pause_ms * 1000);
    }
}

static void *measure(void *index)
{
    pin((uintptr_t)index);
    for (uint64_t round = 0; round < rounds; round++)
        for (char **method = wanted; *method; method++)
            time_slice(*method);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[64];
    const uint64_t count = argc > 5 ? strtoull(argv[1], NULL, 10) : 0;
    log_file = tmpfile();
    if (count < 1 || count > 64 || !log_file)
        return 2;
    rounds = strtoull(argv[2], NULL, 10);
    events = strtoull(argv[3], NULL, 10);
    pause_ms = strtoull(argv[4], NULL, 10);
    wanted = argv + 5;
    name = tt_name("slice");
    pthread_barrier_init(&together, NULL, (unsigned)count);
    for (uintptr_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, measure, (void *)i);
    for (uint64_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
