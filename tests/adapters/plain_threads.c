/* A pthreads program that knows nothing of ticktrail. Its argument picks a scenario, which checks libc's answers. */
#include "tests/adapters/plain.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static _Atomic bool done;
static bool ready;

static void take_mutex(void)
{
    CHECK(pthread_mutex_lock(&mutex) == 0); /* site: mutex */
    pthread_mutex_unlock(&mutex);
}

static void take_read(void)
{
    CHECK(pthread_rwlock_rdlock(&rwlock) == 0); /* site: read */
    pthread_rwlock_unlock(&rwlock);
}

static void take_write(void)
{
    CHECK(pthread_rwlock_wrlock(&rwlock) == 0); /* site: write */
    pthread_rwlock_unlock(&rwlock);
}

static void unlock(void *held)
{
    CHECK(pthread_mutex_unlock(held) == 0);
}

static void await_ready(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    while (!ready)
        CHECK(pthread_cond_wait(&condition, &mutex) == 0); /* site: condition */
    pthread_cleanup_pop(1);
}

static void take_token(void)
{
    CHECK(sem_wait(&semaphore) == 0); /* site: semaphore */
}

static void meet(void)
{
    pthread_barrier_wait(&barrier); /* site: barrier */
}

static void outlast_main_join(void)
{
    while (!done) /* until then, the first thread may be asleep in start() */
        usleep(100);
    await_state(getpid(), 'S');
    burn_ms(20);
    await_state(getpid(), 'S');
}

static void nothing(void) {}

/* The first thread wakes one new thread from each kind of wait. */
static void wakers(void)
{
    pthread_mutex_lock(&mutex);
    pthread_t thread = start_sleeper(take_mutex);
    pthread_mutex_unlock(&mutex);
    join(thread);

    pthread_rwlock_wrlock(&rwlock);
    thread = start_sleeper(take_read);
    pthread_rwlock_unlock(&rwlock);
    join(thread);

    pthread_rwlock_rdlock(&rwlock);
    thread = start_sleeper(take_write);
    pthread_rwlock_unlock(&rwlock);
    join(thread);

    thread = start_sleeper(await_ready);
    pthread_mutex_lock(&mutex);
    ready = true;
    pthread_cond_signal(&condition);
    burn_ms(30);
    pthread_mutex_unlock(&mutex);
    join(thread);

    thread = start_sleeper(take_token);
    sem_post(&semaphore);
    join(thread);

    pthread_barrier_init(&barrier, NULL, 2);
    thread = start_sleeper(meet);
    meet();
    join(thread);
}

static void joins(void)
{
    const pthread_t slow = start(outlast_main_join);
    done = true;
    join(slow);
    const pthread_t thread = start(nothing);
    await_state(started_tid, 0);
    join(thread);
}

static void uncontended(void)
{
    for (int i = 0; i < 10000; i++) {
        take_mutex();
        take_read();
        take_write();
        sem_post(&semaphore);
        take_token();
        pthread_cond_broadcast(&condition);
    }
}

static void uncontended_in_thread(void)
{
    join(start(uncontended));
}

#if !__GLIBC_PREREQ(2, 31) /* the timed calls stand in, and find the steady clock's deadline long past */
#define pthread_mutex_clocklock(lock, clock, time)                                                                     \
    ((clock) == CLOCK_MONOTONIC ? pthread_mutex_timedlock(lock, time) : EINVAL)
#define pthread_rwlock_clockrdlock(lock, clock, time) pthread_rwlock_timedrdlock(lock, time)
#define pthread_rwlock_clockwrlock(lock, clock, time) pthread_rwlock_timedwrlock(lock, time)
#define pthread_cond_clockwait(condition, lock, clock, time) pthread_cond_timedwait(condition, lock, time)
#define sem_clockwait(semaphore, clock, time) sem_timedwait(semaphore, time)
#define pthread_clockjoin_np(thread, result, clock, time) pthread_timedjoin_np(thread, result, time)
#endif

static void time_out(void)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    const struct timespec real = in_ms(CLOCK_REALTIME, 1), steady = in_ms(CLOCK_MONOTONIC, 1);
    errno = EDOM;
    CHECK(pthread_mutex_timedlock(&mutex, &real) == ETIMEDOUT);
    CHECK(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &steady) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedrdlock(&rwlock, &real) == ETIMEDOUT);
    CHECK(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &steady) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedwrlock(&rwlock, &real) == ETIMEDOUT);
    CHECK(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &steady) == ETIMEDOUT);
    pthread_mutex_lock(&own);
    CHECK(pthread_cond_timedwait(&condition, &own, &real) == ETIMEDOUT);
    CHECK(pthread_cond_clockwait(&condition, &own, CLOCK_MONOTONIC, &steady) == ETIMEDOUT);
    pthread_mutex_unlock(&own);
    CHECK(errno == EDOM);
    CHECK(sem_timedwait(&semaphore, &real) == -1 && errno == ETIMEDOUT);
    CHECK(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &steady) == -1 && errno == ETIMEDOUT);
    CHECK(pthread_mutex_clocklock(&own, CLOCK_THREAD_CPUTIME_ID, &steady) == EINVAL);
}

static void timeouts(void)
{
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    join(start(time_out));
    const pthread_t thread = start_sleeper(take_mutex);
    const struct timespec real = in_ms(CLOCK_REALTIME, 1), steady = in_ms(CLOCK_MONOTONIC, 1);
    CHECK(pthread_tryjoin_np(thread, NULL) == EBUSY);
    CHECK(pthread_timedjoin_np(thread, NULL, &real) == ETIMEDOUT);
    CHECK(pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &steady) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
    join(thread);
}

static void die_holding_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_exit(NULL); /* site: exit */
}

static void errors(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
    join(start(die_holding_mutex));
    CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);

    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    CHECK(pthread_cond_wait(&condition, &checked) == EPERM);
    pthread_mutex_lock(&checked);
    CHECK(pthread_mutex_lock(&checked) == EDEADLK);
    CHECK(pthread_join(pthread_self(), NULL) == EDEADLK);

    pthread_attr_t huge;
    pthread_t thread;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, (size_t)1 << 60);
    CHECK(pthread_create(&thread, &huge, run, (void *)nothing) != 0);
}

static pthread_t joined;

static void join_joined(void)
{
    join(joined);
}

static void cancel(pthread_t thread)
{
    void *result;
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void cancellation(void)
{
    joined = start_sleeper(await_ready);
    cancel(start_sleeper(take_token));
    cancel(start_sleeper(join_joined));
    cancel(joined);
    take_mutex();
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
    siglongjmp(escape, signal);
}

static void escape_then_wait_again(void)
{
    if (!sigsetjmp(escape, 1))
        take_token();
    done = true;
    take_token();
    pthread_exit(NULL);
}

static void long_jump(void)
{
    signal(SIGUSR1, jump_out);
    const pthread_t thread = start_sleeper(escape_then_wait_again);
    pthread_kill(thread, SIGUSR1);
    while (!done)
        usleep(100);
    await_state(started_tid, 'S');
    sem_post(&semaphore);
    join(thread);
}

static sem_t stopped;
static _Atomic int stops, resumes;

static void stay_stopped(int number)
{
    (void)number;
    sem_post(&stopped);
    for (stops++; resumes < stops;)
        poll(NULL, 0, 1);
}

static void keep_waiting(void)
{
    while (!done)
        sem_timedwait(&semaphore, &(struct timespec){.tv_sec = -1});
}

/* As a garbage collector does: a signal holds a thread wherever it was, and the others carry on. */
static void stop_the_world(void)
{
    alarm(120);
    sem_init(&stopped, 0, 0);
    signal(SIGUSR1, stay_stopped);
    const pthread_t thread = start(keep_waiting);
    for (int i = 0; i < 100; i++) {
        pthread_kill(thread, SIGUSR1);
        CHECK(sem_wait(&stopped) == 0);
        sem_post(&semaphore);
        resumes++;
        usleep(2000);
    }
    done = true;
    join(thread);
}

static void plugin(void)
{
    alarm(120);
    CHECK(!dlopen("/dev/null/missing.so", RTLD_NOW));
    take_mutex();
    const char *const error = dlerror();
    CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW));
    CHECK(error);
}

static void spin(void)
{
    while (!done) {
    }
}

static void abandon(void)
{
    start_sleeper(await_ready);
    start(spin);
    pthread_detach(start(nothing));
    await_state(started_tid, 0);
    exit(7);
}

static void outlive_main(void)
{
    await_state(getpid(), 'Z');
    puts("after main");
}

static void main_leaves(void)
{
    start(outlive_main);
    pthread_exit(NULL);
}

static void killed(void)
{
    start_sleeper(await_ready);
    raise(SIGUSR1);
}

static void churn(void)
{
    while (!done)
        free(malloc(1 << 20)), take_mutex();
}

static void lock_for_fork(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock_after_fork(void)
{
    pthread_mutex_unlock(&mutex);
}

/* Only the first child makes a thread. */
static void forks(void)
{
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
    const pthread_t threads[] = {start(churn), start(churn)};
    for (int i = 0; i < 20; i++) {
        const pid_t child = fork();
        if (child == 0 && i == 0)
            join(start(take_mutex));
        if (child == 0)
            exit(0);
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    done = true;
    join(threads[0]);
    join(threads[1]);
}

static volatile sig_atomic_t children, is_child;

static void set_alarm(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
}

static void fork_and_return(int signal)
{
    (void)signal;
    const pid_t child = fork();
    if (child == 0) {
        is_child = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0; // NOLINT(bugprone-signal-handler): a bare system call
        return;
    }
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        abort();
    children++;
}

static void wait_briefly(void)
{
    CHECK(pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD); // NOLINT(bugprone-posix-return)
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0}) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
}

/* Each child returns into the wait that the signal interrupted, and then waits again. */
static void forks_in_waits(void)
{
    pthread_barrier_init(&barrier, NULL, 1);
    signal(SIGALRM, fork_and_return);
    wait_briefly();
    for (int i = 0; i < 200 && !is_child; i++) {
        set_alarm();
        while (children == i && !is_child)
            wait_briefly();
    }
    wait_briefly();
    wait_briefly();
}

enum { CROWD = 6, ROUNDS = 1500 };
static long total, tokens;

static void post_from_handler(int signal)
{
    (void)signal;
    sem_post(&semaphore);
}

static void jostle(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        void *volatile block = malloc(64 << round % 14);
        pthread_mutex_lock(&mutex);
        total++, tokens++;
        (round % 3 ? pthread_cond_signal : pthread_cond_broadcast)(&condition);
        pthread_mutex_unlock(&mutex);
        round % 4 ? take_read() : take_write();
        if (round % 16 == 0)
            meet();
        sem_post(&semaphore);
        while (sem_wait(&semaphore) != 0)
            CHECK(errno == EINTR);
        free(block);
    }
}

static void consume(void)
{
    for (int round = 0; round < ROUNDS * CROWD / 2; round++) {
        pthread_mutex_lock(&mutex);
        while (!tokens)
            pthread_cond_wait(&condition, &mutex);
        tokens--;
        pthread_mutex_unlock(&mutex);
    }
}

static void crowd(void)
{
    pthread_t threads[CROWD + 2];
    pthread_barrier_init(&barrier, NULL, CROWD);
    signal(SIGALRM, post_from_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < CROWD + 2; i++)
        threads[i] = start(i < 2 ? consume : jostle);
    for (int i = 0; i < CROWD + 2; i++)
        join(threads[i]);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld %ld\n", total, tokens);
}

static void work_then_hide(void)
{
    burn_ms(100);
    usleep(300000);
}

static void off_cpu(void)
{
    pthread_t threads[6];
    for (int i = 0; i < 6; i++)
        CHECK(pthread_create(&threads[i], NULL, run, (void *)work_then_hide) == 0);
    for (int i = 0; i < 6; i++)
        join(threads[i]);
}

static __attribute__((noinline)) void first_leg(void)
{
    burn_ms(200);
    sem_post(&semaphore);
    meet();
}

static __attribute__((noinline)) void second_leg(void)
{
    take_token();
    burn_ms(200);
    meet();
}

static void relay(void)
{
    pthread_barrier_init(&barrier, NULL, 3);
    const pthread_t second = start_sleeper(second_leg), first = start(first_leg);
    meet();
    join(first);
    join(second);
}

static mtx_t c11_mutex;
static cnd_t c11_condition;

static int c11_entry(void *unused)
{
    (void)unused;
    started_tid = gettid();
    CHECK(mtx_lock(&c11_mutex) == thrd_success);
    const struct timespec soon = in_ms(CLOCK_REALTIME, 1);
    CHECK(cnd_timedwait(&c11_condition, &c11_mutex, &soon) == thrd_timedout);
    for (done = true; !ready;)
        CHECK(cnd_wait(&c11_condition, &c11_mutex) == thrd_success);
    mtx_unlock(&c11_mutex);
    return -5;
}

static void c11(void)
{
    thrd_t thread;
    int result;
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_condition);
    mtx_lock(&c11_mutex);
    CHECK(thrd_create(&thread, c11_entry, NULL) == thrd_success);
    while (!started_tid)
        usleep(100);
    await_state(started_tid, 'S');
    mtx_unlock(&c11_mutex);
    while (!done)
        usleep(100);
    await_state(started_tid, 'S');
    mtx_lock(&c11_mutex);
    ready = true;
    cnd_signal(&c11_condition);
    mtx_unlock(&c11_mutex);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -5);
}

int main(int count, char **arguments)
{
#define SCENARIO(name)                                                                                                 \
    if (count > 1 && strcmp(arguments[1], #name) == 0)                                                                 \
    return name(), 0
    sem_init(&semaphore, 0, 0);
    SCENARIO(wakers);
    SCENARIO(joins);
    SCENARIO(uncontended);
    SCENARIO(uncontended_in_thread);
    SCENARIO(timeouts);
    SCENARIO(errors);
    SCENARIO(cancellation);
    SCENARIO(long_jump);
    SCENARIO(stop_the_world);
    SCENARIO(plugin);
    SCENARIO(abandon);
    SCENARIO(main_leaves);
    SCENARIO(killed);
    SCENARIO(forks);
    SCENARIO(forks_in_waits);
    SCENARIO(crowd);
    SCENARIO(off_cpu);
    SCENARIO(relay);
    SCENARIO(c11);
    return 2;
}
