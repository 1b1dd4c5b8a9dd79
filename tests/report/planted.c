/* Programs with a planted answer, on the runtime: planted chain|convoy|small|forever. A line that a report has to name
 * ends in a comment that says which. */
#include <stdio.h>
#include <string.h>
#include <ticktrail/thread.h>
#include <ticktrail/trace.h>

enum { THREADS = 8, LINKS = 20, CROWD = 200 };

static tt_mutex_t shared = TT_MUTEX_INITIALIZER;

static long cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void work(long microseconds)
{
    for (const long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;) {
    }
}

static void *link_of_chain(void *unused)
{
    work(20000);
    tt_yield(); /* chain */
    return unused;
}

static void *chain(void *unused)
{
    for (int i = 0; i < LINKS; i++) {
        tt_thread_t thread;
        tt_thread_create(&thread, NULL, link_of_chain, NULL);
        tt_thread_join(thread, NULL);
    }
    return unused;
}

static void *one_of_crowd(void *unused)
{
    work(4000);
    tt_yield(); /* crowd */
    return unused;
}

/* The crowd has more work in all, but none of it depends on any other. */
static void *hidden_chain(void *unused)
{
    tt_thread_t threads[CROWD + 1];
    for (int i = 0; i <= CROWD; i++)
        tt_thread_create(&threads[i], NULL, i ? one_of_crowd : chain, NULL);
    for (int i = CROWD; i >= 0; i--)
        tt_thread_join(threads[i], NULL);
    return unused;
}

static void *convoy(void *unused)
{
    for (int i = 0; i < 30; i++) {
        tt_mutex_lock(&shared); /* convoy */
        work(250);
        tt_yield();
        work(250);
        tt_mutex_unlock(&shared);
        work(20);
    }
    return unused;
}

static void *small(void *unused)
{
    for (int i = 0; i < 10000; i++)
        tt_yield(); /* small */
    return unused;
}

static void *forever(void *unused)
{
    const tt_name_t beat = tt_name("beat");
    for (;;) {
        tt_begin(beat, 1);
        work(200);
        tt_end(beat, 1);
        tt_nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL); /* forever */
    }
    return unused;
}

static void *(*member)(void *);

static void *team(void *unused)
{
    tt_thread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        tt_thread_create(&threads[i], NULL, member, NULL);
    for (int i = 0; i < THREADS; i++)
        tt_thread_join(threads[i], NULL);
    return unused;
}

int main(int argc, char **argv)
{
    const char *const name = argc == 2 ? argv[1] : "";
    member = strcmp(name, "convoy") == 0 ? convoy : strcmp(name, "small") == 0 ? small : NULL;
    return tt_run(&(tt_config_t){.cores = 2},
                  member                       ? team
                  : strcmp(name, "chain") == 0 ? hidden_chain
                                               : forever,
                  NULL);
}
