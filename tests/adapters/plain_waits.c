/* Futexes, sleeps, polls, held locks and ways to end, in a program that knows nothing of ticktrail. */
#include "tests/adapters/plain.h"

#include <errno.h>
#include <glob.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spin_lock;
static _Atomic uint32_t word;
static _Atomic bool done;
static const struct timespec millisecond = {.tv_nsec = 1000000};

static void nothing(void) {}

/* Lock events need a collector that has seen the run. */
static void await_collector(void)
{
    join(start(nothing));
    glob_t found;
    while (glob("out/*/run.json", 0, NULL, &found) != 0)
        usleep(1000);
    globfree(&found);
}

static void await_word(void)
{
    while (!word)
        syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL, FUTEX_BITSET_MATCH_ANY); /* site: futex */
}

static void futexes(void)
{
    const pthread_t thread = start_sleeper(await_word);
    word = 1;
    CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 1);
    join(thread);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &millisecond) == -1 && errno == ETIMEDOUT);
    CHECK(syscall(SYS_futex, 4, FUTEX_WAIT_PRIVATE, 1, NULL) == -1 && errno == EFAULT);
    CHECK(syscall(SYS_getpid) == getpid() && syscall(SYS_close, -1) == -1 && errno == EBADF);
    printf("%ju\n", (uintmax_t)(uintptr_t)&word);
}

enum { CROWD = 300, SEMAPHORES = 100 };
static sem_t semaphores[SEMAPHORES];
static _Atomic int arrivals;

/* Half of them share the first semaphore, and the rest fill the others. */
static sem_t *semaphore_for(int thread)
{
    return &semaphores[thread % 2 ? thread / 2 % SEMAPHORES : 0];
}

static void join_the_crowd(void)
{
    sem_wait(semaphore_for(arrivals++));
}

static void crowd(void)
{
    pthread_t threads[CROWD];
    for (int i = 0; i < SEMAPHORES; i++)
        sem_init(&semaphores[i], 0, 0);
    for (int i = 0; i < CROWD; i++)
        for (threads[i] = start_sleeper(join_the_crowd); arrivals <= i;)
            usleep(100);
    for (int i = 0; i < CROWD; i++)
        sem_post(semaphore_for(i * 7 % CROWD));
    for (int i = 0; i < CROWD; i++)
        join(threads[i]);
}

static void sleep_each_way(void)
{
    errno = EDOM;
    CHECK(sleep(0) == 0 && usleep(1000) == 0 && nanosleep(&millisecond, NULL) == 0); /* site: sleep */
    CHECK(clock_nanosleep(CLOCK_MONOTONIC, 0, &millisecond, NULL) == 0 && thrd_sleep(&millisecond, NULL) == 0);
    CHECK(errno == EDOM);
}

/* Six calls, which find a byte or time out. */
static void poll_each_way(int fd, int set, int ms, int expected)
{
    const struct timespec time = {.tv_nsec = ms * 1000000L};
    struct pollfd file = {.fd = fd, .events = POLLIN};
    struct epoll_event event;
    CHECK(poll(&file, 1, ms) == expected && ppoll(&file, 1, &time, NULL) == expected);
    CHECK(epoll_wait(set, &event, 1, ms) == expected && epoll_pwait(set, &event, 1, ms, NULL) == expected);
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(fd, &reads);
    CHECK(select(fd + 1, &reads, NULL, NULL, &(struct timeval){.tv_usec = ms * 1000L}) == expected);
    CHECK(!!FD_ISSET(fd, &reads) == expected);
    FD_SET(fd, &reads);
    CHECK(pselect(fd + 1, &reads, NULL, NULL, &time, NULL) == expected);
}

static int ends[2];

static sigset_t only(int number)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    return signals;
}

static void poll_idle_and_ready(void)
{
    const int set = epoll_create1(0);
    CHECK(pipe(ends) == 0 && epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}) == 0);
    poll_each_way(ends[0], set, 0, 0);
    poll_each_way(ends[0], set, 1, 0);
    char byte = 0;
    CHECK(write(ends[1], &byte, 1) == 1);
    poll_each_way(ends[0], set, 500, 1);
    struct pollfd file = {.fd = ends[0], .events = POLLIN};
    CHECK(ppoll(&file, 1, &(struct timespec){.tv_nsec = -1}, NULL) == -1 && errno == EINVAL);
    CHECK(read(ends[0], &byte, 1) == 1);

    const sigset_t signals = only(SIGUSR2);
    int number = 0;
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    CHECK(sigtimedwait(&signals, NULL, &millisecond) == -1 && errno == EAGAIN);
    raise(SIGUSR2);
    CHECK(sigwait(&signals, &number) == 0 && number == SIGUSR2);
}

static void select_for_ever(void)
{
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(ends[0], &reads);
    CHECK(select(ends[0] + 1, &reads, NULL, NULL, NULL) == 1 && FD_ISSET(ends[0], &reads));
}

static void pause_for_ever(void)
{
    pause();
}

static void alone(void)
{
    sleep_each_way();
    poll_idle_and_ready();
}

static void outside(void)
{
    join(start(sleep_each_way));
    join(start(poll_idle_and_ready));
    pthread_t thread = start_sleeper(select_for_ever);
    CHECK(write(ends[1], "", 1) == 1);
    join(thread);
    void *result;
    thread = start_sleeper(pause_for_ever);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void take_spin_lock(void)
{
    pthread_spin_lock(&spin_lock); /* site: spin */
    pthread_spin_unlock(&spin_lock);
}

static void spinning(void)
{
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&spin_lock);
    const pthread_t thread = start(take_spin_lock);
    clockid_t clock;
    CHECK(pthread_getcpuclockid(thread, &clock) == 0);
    while (in_ms(clock, 0).tv_nsec < 20000000)
        usleep(1000);
    pthread_spin_unlock(&spin_lock);
    join(thread);
}

static void take_mutex(void)
{
    pthread_mutex_lock(&mutex); /* site: waiter */
    pthread_mutex_unlock(&mutex);
}

static void contend_for_mutex(void)
{
    pthread_mutex_lock(&mutex); /* site: first */
    const pthread_t thread = start_sleeper(take_mutex);
    pthread_mutex_unlock(&mutex);
    join(thread);
}

static void take_write(void)
{
    pthread_rwlock_wrlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
}

static void holding(void)
{
    await_collector();
    take_mutex();
    contend_for_mutex();
    CHECK(pthread_mutex_trylock(&mutex) == 0); /* site: long */
    take_mutex();
    burn_ms(20);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &millisecond) == ETIMEDOUT); /* site: again */
    pthread_mutex_unlock(&mutex);

    pthread_rwlock_rdlock(&rwlock); /* site: reader */
    const pthread_t thread = start_sleeper(take_write);
    pthread_rwlock_unlock(&rwlock);
    join(thread);
    pthread_rwlock_rdlock(&rwlock); /* site: second */
    pthread_rwlock_unlock(&rwlock);
}

static void hot(void)
{
    await_collector();
    contend_for_mutex();
    for (int i = 0; i < 200000; i++)
        take_mutex();
    usleep(100000);
    contend_for_mutex();
}

static void work_for_ever(void)
{
    burn_ms(50);
    for (done = true;;)
        continue;
}

static void end_by(void (*end)(int))
{
    burn_ms(30);
    start(work_for_ever);
    const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
    while (!done)
        usleep(1000);
    end(0);
}

static void work_then_hide(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    burn_ms(100);
    done = true;
    CHECK(read(ends[0], &(char){0}, 1) < 0);
}

static void work(void)
{
    burn_ms(100);
}

static void work_and_tell(void)
{
    work();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n",
           (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

/* Work before the first thread, in one that ends, in one that is left in mid-unit, and after main(). */
static void whole(void)
{
    work();
    start(work_then_hide);
    join(start(work));
    while (!done)
        usleep(1000);
    atexit(work_and_tell);
}

int main(int count, char **arguments)
{
#define SCENARIO(name, call)                                                                                           \
    if (count > 1 && strcmp(arguments[1], #name) == 0)                                                                 \
    return (call), 0
    SCENARIO(futexes, futexes());
    SCENARIO(crowd, crowd());
    SCENARIO(alone, alone());
    SCENARIO(outside, outside());
    SCENARIO(spinning, spinning());
    SCENARIO(holding, holding());
    SCENARIO(hot, hot());
    SCENARIO(whole, whole());
    SCENARIO(exit, end_by(exit));
    SCENARIO(_exit, end_by(_exit));
    SCENARIO(_Exit, end_by(_Exit));
    SCENARIO(quick_exit, end_by(quick_exit));
    return 2;
}
