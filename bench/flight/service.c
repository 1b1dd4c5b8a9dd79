/* A service that keeps every core busy with requests of 20 us and four events. For each line of input it prints the
 * requests served and the time. If the line is "slow", that is after one request has slept for 30 ms.
 * Those requests have the args 1, 2 and so on, and all others 0. */
#include <ticktrail/trace.h>

#include "base/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define REQUEST_NS 20000
#define TRIAL_STEPS 200000

static uint64_t steps;
static _Atomic bool wants_slow;
static struct {
    _Alignas(128) _Atomic uint64_t count;
} served[CPU_SETSIZE];

/* One dependent chain, whose speed hardly changes with what else the machine does. */
static void work(uint64_t count)
{
    for (uint64_t i = 0, value = 3; i < count; i++) {
        value *= value;
        __asm__ __volatile__("" : "+r"(value));
    }
}

static void *serve(void *argument)
{
    const size_t cpu = (uintptr_t)argument;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    const tt_name_t request = tt_name("request"), query = tt_name("query");
    for (uint64_t count = 1, planted = 0;; count++) {
        const bool is_slow = cpu == 0 && wants_slow;
        const uint64_t arg = is_slow ? ++planted : 0;
        tt_begin(request, arg);
        tt_begin(query, 0);
        work(steps);
        if (is_slow)
            usleep(30000);
        tt_end(query, 0);
        tt_end(request, arg);
        if (is_slow)
            wants_slow = false;
        atomic_store_explicit(&served[cpu].count, count, memory_order_relaxed);
    }
    return NULL;
}

int main(void)
{
    for (int trial = 0; trial < 100; trial++) {
        const uint64_t began = monotonic_ns();
        work(TRIAL_STEPS);
        const uint64_t fitting = (uint64_t)TRIAL_STEPS * REQUEST_NS / (monotonic_ns() - began);
        steps = fitting > steps ? fitting : steps;
    }
    const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    for (size_t cpu = 0; cpu < cpus; cpu++)
        pthread_create(&(pthread_t){0}, NULL, serve, (void *)cpu);
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        for (wants_slow = !strcmp(line, "slow\n"); wants_slow;)
            usleep(1000);
        uint64_t total = 0;
        for (size_t cpu = 0; cpu < cpus; cpu++)
            total += served[cpu].count;
        printf("%" PRIu64 " %" PRIu64 "\n", total, monotonic_ns());
    }
    return 0;
}
