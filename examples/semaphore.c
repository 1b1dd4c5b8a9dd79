/* A fourth language, counting semaphores, written against runtime.h. The program uses it beside tasks and threads. */
#include <stdatomic.h>
#include <stdio.h>
#include <ticktrail/task.h>
#include <ticktrail/thread.h>

typedef struct {
    unsigned permits;
    tt_queue_t waiters;
} semaphore_t;

static int handle_acquire(const tt_request_t *request)
{
    semaphore_t *const semaphore = request->object;
    if (semaphore->permits == 0)
        return tt_wait(request, &semaphore->waiters);
    semaphore->permits--;
    return 0;
}

static int handle_release(const tt_request_t *request)
{
    semaphore_t *const semaphore = request->object;
    if (!tt_wake(request, &semaphore->waiters, 0))
        semaphore->permits++;
    return 0;
}

static __attribute__((noinline)) int semaphore_acquire(semaphore_t *semaphore)
{
    static tt_request_type_t type = {.name = "semaphore.acquire", .handler = handle_acquire};
    return tt_request(&type, semaphore, NULL, NULL, TT_CALLER);
}

static __attribute__((noinline)) int semaphore_release(semaphore_t *semaphore)
{
    static tt_request_type_t type = {.name = "semaphore.release", .handler = handle_release};
    return tt_request(&type, semaphore, NULL, NULL, TT_CALLER);
}

/* Twenty guests share three seats. */
enum { SEATS = 3, GUESTS = 20, VISITS = 10 };

static semaphore_t seats = {.permits = SEATS};
static atomic_int seated, visits, crowded;

static void *guest(void *arg)
{
    for (int visit = 0; visit < VISITS; visit++) {
        TT_CALL(semaphore_acquire(&seats));
        crowded += ++seated > SEATS;
        tt_nanosleep(&(struct timespec){0, 100000}, NULL);
        seated--;
        visits++;
        TT_CALL(semaphore_release(&seats));
    }
    return arg;
}

static void *host(void *arg)
{
    tt_task_group_t guests = TT_TASK_GROUP_INITIALIZER;
    for (int i = 0; i < GUESTS; i++)
        tt_task_spawn(&guests, guest, NULL);
    tt_task_sync(&guests);
    return arg;
}

int main(void)
{
    if (tt_run(NULL, host, NULL) != 0 || crowded || visits != GUESTS * VISITS || seats.permits != SEATS) {
        fputs("semaphore: the result is wrong\n", stderr);
        return 1;
    }
    printf("%d visits, never more than %d at once\n", visits, SEATS);
    return 0;
}
