/* Creating, ending and joining threads. */
#include "runtime/adapters/common/thread.h"
#include "runtime/adapters/pthread/wait.h"

#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

struct launch {
    void *entry;
    void *argument;
    uint64_t vp;
    const void *last_site;
};

void adapter_run_begins(void)
{
    char text[64];
    snprintf(text, sizeof text, "glibc %s", gnu_get_libc_version());
    tt_annotate("adapter.pthread", text);
}

void adapter_thread_ends(void)
{
    wait_end(false); /* in case a signal handler left a wait for a lock */
    wait_release_all((const void *)pthread_self(), tt_adapter_thread_.own->id);
}

/* These inherit the preload on their way to the ranks, and their own threads are no part of the job. */
static bool is_mpi_launcher(void)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "orterun",         "orted", "prterun",
                                            "prted",  "srun",    "hydra_pmi_proxy", NULL};
    const char *name = program_invocation_short_name;
    const size_t length = strcspn(name, ".");
    for (const char *const *at = launchers; *at; at++)
        if (strlen(*at) == length && strncmp(*at, name, length) == 0)
            return true;
    return false;
}

__attribute__((constructor)) static void set_up(void)
{
    host_look_up_all();
    if (is_mpi_launcher())
        wait_ignores_process = true;
}

/* Records the creation. NULL: start the thread untouched. */
static struct launch *prepare_launch(void *entry, void *argument, const void *site)
{
    host_look_up_all(); /* another library's constructor can get here before ours has run */
    wait_notice_fork();
    wait_current_vp();
    struct launch *launch = tt_adapter_thread_.own ? malloc(sizeof *launch) : NULL;
    if (launch) {
        struct vp vp;
        vp_create(&vp, vp_running_id(), tt_adapter_call_site_(site));
        *launch = (struct launch){entry, argument, vp.id, tt_adapter_entry_site_(entry, site)};
    }
    return launch;
}

/* After a success the launch is the new thread's. */
static int check_launch(struct launch *launch, int error)
{
    if (error) {
        vp_exit(&(struct vp){.id = launch->vp});
        free(launch);
    }
    return error;
}

static struct launch take_launch(struct launch *given)
{
    const struct launch launch = *given;
    thread_start(launch.vp, launch.last_site);
    free(given);
    return launch;
}

static void *run_thread(void *given)
{
    const struct launch launch = take_launch(given);
    return ((void *(*)(void *))launch.entry)(launch.argument);
}

static int run_c11_thread(void *given)
{
    const struct launch launch = take_launch(given);
    return ((thrd_start_t)launch.entry)(launch.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*entry)(void *), void *argument)
{
    struct launch *launch = prepare_launch((void *)entry, argument, CALLER);
    if (!launch)
        return NEXT(pthread_create)(thread, attributes, entry, argument);
    return check_launch(launch, NEXT(pthread_create)(thread, attributes, run_thread, launch));
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t entry, void *argument)
{
    struct launch *launch = prepare_launch((void *)entry, argument, CALLER);
    if (!launch)
        return NEXT(thrd_create)(thread, entry, argument);
    return check_launch(launch, NEXT(thrd_create)(thread, run_c11_thread, launch));
}

/* Such a call can be a function's last instruction, so the site lies inside it: its return address is the next one's.
 */
#define LEAVE(function, result)                                                                                        \
    do {                                                                                                               \
        thread_leaves_at((const char *)CALLER - 1);                                                                    \
        NEXT(function)(result);                                                                                        \
        __builtin_unreachable();                                                                                       \
    } while (0)

EXPORT void pthread_exit(void *result)
{
    LEAVE(pthread_exit, result);
}

EXPORT void thrd_exit(int result)
{
    LEAVE(thrd_exit, result);
}

/* A thread that has not started yet still has its predecessor's record, so ask libc too. */
static bool has_ended(pthread_t thread)
{
    clockid_t clock;
    return thread_ended_vp(thread) && pthread_getcpuclockid(thread, &clock) == ESRCH;
}

static void note_joined(uint64_t ended)
{
    if (ended && tt_adapter_thread_.running)
        vp_depend(tt_adapter_thread_.running, ended);
}

/* Returns the VP of a thread that has already ended. Otherwise blocks, and returns 0. */
static uint64_t begin_join(pthread_t thread, const void *site)
{
    if (has_ended(thread))
        return thread_ended_vp(thread);
    /* It may be past its last event and not yet gone. If not, it will name itself when it ends. */
    wait_expect(thread_ended_vp(thread));
    wait_block(REQUEST("pthread.join"), site);
    return 0;
}

#define JOIN(function, thread, ...)                                                                                    \
    do {                                                                                                               \
        if (!wait_list((const void *)(thread), NULL))                                                                  \
            return NEXT(function)(thread, __VA_ARGS__);                                                                \
        const uint64_t ended = begin_join(thread, CALLER);                                                             \
        const int error = WAIT_CANCELLABLY(NEXT(function)(thread, __VA_ARGS__));                                       \
        wait_end(!error);                                                                                              \
        if (!error)                                                                                                    \
            note_joined(ended);                                                                                        \
        return error;                                                                                                  \
    } while (0)

EXPORT int pthread_join(pthread_t thread, void **result)
{
    JOIN(pthread_join, thread, result);
}

EXPORT int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *deadline)
{
    JOIN(pthread_timedjoin_np, thread, result, deadline);
}

#if __GLIBC_PREREQ(2, 31)
EXPORT int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock, const struct timespec *deadline)
{
    JOIN(pthread_clockjoin_np, thread, result, clock, deadline);
}
#endif

EXPORT int pthread_tryjoin_np(pthread_t thread, void **result)
{
    wait_notice_fork();
    const uint64_t ended = thread_ended_vp(thread);
    const int error = NEXT(pthread_tryjoin_np)(thread, result);
    if (!error)
        note_joined(ended);
    return error;
}

EXPORT int thrd_join(thrd_t thread, int *result)
{
    JOIN(thrd_join, thread, result);
}
