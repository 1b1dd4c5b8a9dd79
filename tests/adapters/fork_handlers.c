/* A library whose fork handler starts a thread in the child and waits for it, before the adapter's handler has run.
 * At the fork, another thread is held inside the adapter: at its first call of pthread_self(), under a latch. */
#include "tests/check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RUNNING_FREE, HOLD_NEXT, HOLDING };

static _Atomic int stage;
static pthread_t helper;
static sem_t started, may_end;

pthread_t pthread_self(void)
{
    static pthread_t (*_Atomic real)(void);
    if (!real)
        real = (pthread_t(*)(void))dlsym(RTLD_NEXT, "pthread_self");
    if (gettid() != getpid() && atomic_compare_exchange_strong(&stage, &(int){HOLD_NEXT}, HOLDING))
        while (stage == HOLDING)
            usleep(1000);
    return real();
}

static void *help(void *unused)
{
    sem_post(&started);
    sem_wait(&may_end);
    return unused;
}

static void start_helper(void)
{
    CHECK(pthread_create(&helper, NULL, help, NULL) == 0);
}

static void end_helper(void)
{
    CHECK(sem_post(&may_end) == 0 && pthread_join(helper, NULL) == 0);
}

static void restart_in_child(void)
{
    alarm(20);
    start_helper();
    sem_wait(&started);
}

__attribute__((constructor)) static void set_up(void)
{
    sem_init(&started, 0, 0);
    sem_init(&may_end, 0, 0);
    pthread_atfork(NULL, NULL, restart_in_child);
}

/* Here, so that this library is all of the program. */
int main(void)
{
    stage = HOLD_NEXT;
    start_helper();
    while (stage != HOLDING)
        usleep(1000);
    const pid_t child = fork();
    stage = RUNNING_FREE;
    end_helper();
    int status = 0;
    CHECK(child == 0 || waitpid(child, &status, 0) == child);
    CHECK_EQ(status, 0);
    return 0;
}
