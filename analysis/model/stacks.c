/* What a stack says that a thread was doing, by the names of its functions and of its system call. */
#include "analysis/model/interpreter.h"
#include "analysis/model/openmp.h"

#include <string.h>

/* Only the frames near the top tell. */
enum { TELLING_FRAMES = 12 };

/* Parts of function names. An outer frame's word counts for more than an inner one's, up to the program's own code. */
static const term_t waits[] = {{"lll_lock_wait", ROLE_LOCK},
                               {"pthread_mutex_", ROLE_LOCK},
                               {"pthread_rwlock_", ROLE_LOCK},
                               {"lock_contended", ROLE_LOCK},
                               {"pthread_cond_", ROLE_CONDITION},
                               {"pthread_barrier_", ROLE_BARRIER},
                               {"pthread_join", ROLE_JOIN},
                               {"clockjoin", ROLE_JOIN},
                               {"nanosleep", ROLE_SLEEP},
                               {"usleep", ROLE_SLEEP},
                               {"sem_wait", ROLE_FUTEX},
                               {"futex", ROLE_FUTEX},
                               {0}};

static const term_t system_calls[] = {{"nanosleep", ROLE_SLEEP},
                                      {"clock_nanosleep", ROLE_SLEEP},
                                      {"futex", ROLE_FUTEX},
                                      {"futex_", ROLE_FUTEX},
                                      {"wait4", ROLE_CHILD},
                                      {"waitid", ROLE_CHILD},
                                      {"waitpid", ROLE_CHILD},
                                      {"vfork", ROLE_CHILD},
                                      {"clone", ROLE_CHILD},
                                      {"clone3", ROLE_CHILD},
                                      {"poll", ROLE_POLL},
                                      {"ppoll", ROLE_POLL},
                                      {"select", ROLE_POLL},
                                      {"pselect", ROLE_POLL},
                                      {"pselect6", ROLE_POLL},
                                      {"epoll_", ROLE_POLL},
                                      {"accept", ROLE_POLL},
                                      {"accept4", ROLE_POLL},
                                      {"connect", ROLE_POLL},
                                      {"recv", ROLE_POLL},
                                      {"recvfrom", ROLE_POLL},
                                      {"recvmsg", ROLE_POLL},
                                      {"recvmmsg", ROLE_POLL},
                                      {"pause", ROLE_POLL},
                                      {"rt_", ROLE_POLL},
                                      {"sigsuspend", ROLE_POLL},
                                      {"sigtimedwait", ROLE_POLL},
                                      {"flock", ROLE_POLL},
                                      {"fcntl", ROLE_POLL},
                                      {"msgrcv", ROLE_POLL},
                                      {"semop", ROLE_POLL},
                                      {"semtimedop", ROLE_POLL},
                                      {"mq_", ROLE_POLL},
                                      {"read", ROLE_STREAM},
                                      {"readv", ROLE_STREAM},
                                      {"write", ROLE_STREAM},
                                      {"writev", ROLE_STREAM},
                                      {"splice", ROLE_STREAM},
                                      {0}};

static const char *const spinning_functions[] = {
    "pthread_spin_lock", "sched_yield",          "opal_progress",        "spin_loop", "_mm_pause", "runtime.procyield",
    "runtime.osyield",   "runtime.findRunnable", "runtime.findrunnable", NULL};

/* Stripped of their names, these do little but wait for work. */
static const char *const spinning_modules[] = {"libgomp.", "libomp.",   "libomp-",      "libiomp5.", "libtbb.",
                                               "libmpi.",  "libmpich.", "libopen-pal.", "mca_",      NULL};

static role_t role_of_function(const char *function)
{
    for (const term_t *term = waits; term->name; term++)
        if (strstr(function, term->name))
            return term->role;
    return ROLE_UNREAD;
}

role_t stack_role(frames_t frames, const char *system_call)
{
    const bool is_named = *system_call && strcmp(system_call, "blocked") != 0;
    role_t role = is_named ? role_among(system_calls, system_call) : ROLE_UNREAD;
    if (is_named && role != ROLE_FUTEX)
        return role == ROLE_UNREAD ? ROLE_DISK : role;
    const site_t *frame = frames_next(&frames);
    if (frame && frame_is_in_libgomp(frame)) /* whose functions have no names, and mostly wait for the team */
        return ROLE_BARRIER;
    for (size_t depth = 0; frame && !frame->is_own && depth < TELLING_FRAMES; depth++, frame = frames_next(&frames)) {
        const role_t told = role_of_function(frame->function);
        if (told != ROLE_UNREAD && (told != ROLE_FUTEX || role == ROLE_UNREAD))
            role = told;
        else if (role == ROLE_UNREAD)
            role = role_among(system_calls, frame->function + strspn(frame->function, "_"));
    }
    return role == ROLE_UNREAD ? ROLE_OTHER : role;
}

bool stack_spins(frames_t frames)
{
    const site_t *frame = frames_next(&frames);
    for (const char *const *module = spinning_modules; frame && frame->module && *module; module++)
        if (strncmp(frame->module, *module, strlen(*module)) == 0)
            return true;
    for (size_t depth = 0; frame && depth < TELLING_FRAMES; depth++, frame = frames_next(&frames)) {
        for (const char *const *function = spinning_functions; *function; function++)
            if (strstr(frame->function, *function) && !frame->is_own)
                return true;
        if (frame->is_own)
            break;
    }
    return false;
}
