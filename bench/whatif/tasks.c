/* A task graph on our runtime: in each of eight rounds, a serial step, then one long task among twelve short ones. */
#include "bench/whatif/work.h"

#include <ticktrail/runtime.h>
#include <ticktrail/task.h>

static void *long_task(void *unused)
{
    second(40000);
    return unused;
}

static void *short_task(void *unused)
{
    third(2000);
    return unused;
}

static void *rounds(void *unused)
{
    for (int round = 0; round < 8; round++) {
        tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
        first(15000);
        for (int i = 0; i <= 12; i++)
            tt_task_spawn(&group, i ? short_task : long_task, NULL);
        tt_task_sync(&group);
    }
    return unused;
}

int main(int argc, char **argv)
{
    words = argv + (argc > 0);
    return tt_run(NULL, rounds, NULL);
}
