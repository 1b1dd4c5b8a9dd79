/* A stranger's program, both C and C++, that uses every header. */
#include <stdio.h>
#include <ticktrail/channel.h>
#include <ticktrail/runtime.h>
#include <ticktrail/task.h>
#include <ticktrail/thread.h>
#include <ticktrail/trace.h>

enum { THREADS = 4, ROUNDS = 50 };

static tt_mutex_t mutex = TT_MUTEX_INITIALIZER;
static tt_channel_t *totals;
static long count;

static void *add(void *arg)
{
    const tt_name_t round = tt_name("round");
    for (uint64_t i = 0; i < ROUNDS; i++) {
        tt_begin(round, i);
        tt_mutex_lock(&mutex);
        count++;
        tt_yield();
        tt_mutex_unlock(&mutex);
        tt_end(round, i);
    }
    return arg;
}

static void *send_total(void *arg)
{
    tt_channel_send(totals, &count);
    return arg;
}

static void *first(void *total)
{
    tt_thread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        tt_thread_create(&threads[i], NULL, add, NULL);
    for (int i = 0; i < THREADS; i++)
        tt_thread_join(threads[i], NULL);
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    tt_task_spawn(&group, send_total, NULL);
    tt_channel_receive(totals, total);
    tt_task_sync(&group);
    return NULL;
}

int main(void)
{
    long total = 0;
    if (tt_channel_create(&totals, sizeof total, 0) != 0 || tt_run(NULL, first, &total) != 0)
        return 1;
    printf("%ld\n", total);
    return tt_channel_destroy(totals);
}
