/* storm THREADS EVENTS_EACH TIMER_US: all record at once, under a timer whose handler records too. Prints how many. */
#include "storm.h"
#include "tests/check.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <ticktrail/trace.h>

static tt_name_t from_thread, from_handler;
static uint64_t events_each;
static atomic_ulong handled;
static pthread_barrier_t ready;

static void on_timer(int signal)
{
    (void)signal;
    const uint64_t unit = atomic_fetch_add(&handled, 1);
    tt_event(TT_MARK, 1, unit, from_handler, NULL, storm_seal(1, unit));
}

static void mask_timer(int how)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(how, &timer, NULL);
}

static void *record(void *argument)
{
    const uint64_t vp = (uintptr_t)argument;
    pthread_barrier_wait(&ready);
    mask_timer(SIG_UNBLOCK);
    for (uint64_t unit = 0; unit < events_each; unit++) {
        errno = EDOM;
        tt_event(TT_MARK, vp, unit, from_thread, NULL, storm_seal(vp, unit));
        CHECK_EQ(errno, EDOM);
    }
    mask_timer(SIG_BLOCK);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 4);
    const unsigned count = (unsigned)atoi(argv[1]);
    events_each = strtoull(argv[2], NULL, 10);
    from_thread = tt_name("thread");
    from_handler = tt_name("handler");
    mask_timer(SIG_BLOCK);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    const struct timeval period = {0, atoi(argv[3])};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    if (period.tv_usec)
        raise(SIGALRM);
    static pthread_t threads[1024];
    pthread_barrier_init(&ready, NULL, count);
    for (uintptr_t i = 0; i < count; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, record, (void *)(i + 2)), 0);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    mask_timer(SIG_UNBLOCK);
    mask_timer(SIG_BLOCK);
    printf("%lu\n", count * events_each + handled);
    return 0;
}
