/* fib by tasks, with no cut-off: one branch is spawned and the other called, as in the peers. */
#include "bench/runtime/slice.h"

#include <ticktrail/task.h>

static void *fib(void *arg)
{
    long *const n = arg;
    if (*n < 2)
        return NULL;
    long a = *n - 1, b = *n - 2;
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    expect(tt_task_spawn(&group, fib, &a) == 0, "cannot spawn a task");
    fib(&b);
    tt_task_sync(&group);
    *n = a + b;
    return NULL;
}

static long run_fib(long n)
{
    long answer = n;
    fib(&answer);
    return checked_fib(n, answer);
}

static int argument_count;

static void *first(void *argv)
{
    time_slice((const measure_t[]){{"fib", run_fib}, {NULL, NULL}}, argument_count, argv);
    return NULL;
}

int main(int argc, char **argv)
{
    argument_count = argc;
    return tt_run(NULL, first, argv);
}
