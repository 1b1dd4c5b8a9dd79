/* Threads: creating, ending, joining, yielding and sleeping. A thread's record is guarded by the VP's address. */
#include "runtime/lang/deadline.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <ticktrail/thread.h>

#define LARGEST_STACK ((size_t)1 << 30)

typedef struct {
    tt_queue_t joiner;
    void *result;
    bool detached, ended;
    bool claimed; /* by a join: the handle is stale */
} thread_t;

_Static_assert(sizeof(thread_t) <= TT_VP_DATA_SIZE, "a thread's record fits in its VP");

typedef struct {
    tt_thread_t *thread;
    const tt_thread_attr_t *attr;
    void *(*function)(void *);
    void *arg;
} creation_t;

static void hand_over(const tt_request_t *join, thread_t *thread)
{
    thread->claimed = true;
    if (join->data)
        *(void **)join->data = thread->result;
}

static int handle_exit(const tt_request_t *request)
{
    thread_t *const thread = tt_vp_data(request->vp);
    thread->result = request->data;
    thread->ended = true;
    const tt_request_t *const join = tt_wake(request, &thread->joiner, 0);
    if (join)
        hand_over(join, thread);
    else if (!thread->detached)
        tt_vp_keep(request);
    return 0;
}

static tt_request_type_t exit_request = {.name = "thread.exit", .handler = handle_exit};
static const tt_language_t threads = {.exit = &exit_request};

static int handle_create(const tt_request_t *request)
{
    const creation_t *const creation = request->data;
    const tt_thread_attr_t *const attr = creation->attr;
    tt_vp_t *const vp =
        tt_vp_create(request, &threads, creation->function, creation->arg, NULL, attr ? attr->stack_size_ : 0);
    if (!vp)
        return EAGAIN;
    if (attr && attr->detach_state_ == TT_THREAD_CREATE_DETACHED)
        ((thread_t *)tt_vp_data(vp))->detached = true;
    *creation->thread = vp;
    return 0;
}

int(tt_thread_create)(tt_thread_t *thread, const tt_thread_attr_t *attr, void *(*function)(void *), void *arg)
{
    static tt_request_type_t type = {.name = "thread.create", .handler = handle_create};
    if (!thread || !function)
        return EINVAL;
    return tt_request(&type, NULL, NULL, &(creation_t){thread, attr, function, arg}, TT_CALLER);
}

static int check_joinable(const tt_vp_t *vp, const thread_t *thread)
{
    if (tt_vp_language(vp) != &threads || thread->detached || thread->joiner.length > 0)
        return EINVAL;
    return thread->claimed ? ESRCH : 0;
}

static int handle_join(const tt_request_t *request)
{
    tt_vp_t *const vp = request->object;
    if (vp == request->vp)
        return EDEADLK;
    thread_t *const thread = tt_vp_data(vp);
    const int error = check_joinable(vp, thread);
    if (error)
        return error;
    if (!thread->ended)
        return tt_wait(request, &thread->joiner);
    hand_over(request, thread);
    tt_depend(request, tt_vp_id(vp));
    tt_vp_release(request, vp);
    return 0;
}

int(tt_thread_join)(tt_thread_t thread, void **result)
{
    static tt_request_type_t type = {.name = "thread.join", .handler = handle_join};
    return thread ? tt_request(&type, thread, NULL, result, TT_CALLER) : ESRCH;
}

static int handle_detach(const tt_request_t *request)
{
    tt_vp_t *const vp = request->object;
    thread_t *const thread = tt_vp_data(vp);
    const int error = check_joinable(vp, thread);
    if (error)
        return error;
    thread->detached = true;
    if (thread->ended)
        tt_vp_release(request, vp);
    return 0;
}

int(tt_thread_detach)(tt_thread_t thread)
{
    static tt_request_type_t type = {.name = "thread.detach", .handler = handle_detach};
    return thread ? tt_request(&type, thread, NULL, NULL, TT_CALLER) : ESRCH;
}

void tt_thread_exit(void *result)
{
    tt_vp_exit(result, TT_CALLER);
    pthread_exit(result);
}

tt_thread_t tt_thread_self(void)
{
    return tt_vp_self();
}

int tt_thread_equal(tt_thread_t a, tt_thread_t b)
{
    return a == b;
}

int(tt_yield)(void)
{
    static tt_request_type_t type = {.name = "thread.yield", .flags = TT_REQUEST_SUSPENDS};
    return tt_request(&type, NULL, NULL, NULL, TT_CALLER) == EPERM ? sched_yield() : 0;
}

static int handle_sleep(const tt_request_t *request)
{
    return tt_wait_until(request, NULL, *(const uint64_t *)request->data);
}

int(tt_nanosleep)(const struct timespec *duration, struct timespec *remaining)
{
    static tt_request_type_t type = {.name = "thread.nanosleep", .handler = handle_sleep, .flags = TT_REQUEST_SUSPENDS};
    uint64_t deadline = 0;
    /* nanosleep() also says what is wrong with a bad duration. */
    if (!tt_vp_self() || !tt_deadline_after(duration, &deadline))
        return nanosleep(duration, remaining);
    tt_request(&type, NULL, NULL, &deadline, TT_CALLER);
    return 0;
}

int tt_thread_attr_init(tt_thread_attr_t *attr)
{
    *attr = (tt_thread_attr_t){.detach_state_ = TT_THREAD_CREATE_JOINABLE};
    return 0;
}

int tt_thread_attr_destroy(tt_thread_attr_t *attr)
{
    (void)attr;
    return 0;
}

int tt_thread_attr_setdetachstate(tt_thread_attr_t *attr, int state)
{
    if (state != TT_THREAD_CREATE_JOINABLE && state != TT_THREAD_CREATE_DETACHED)
        return EINVAL;
    attr->detach_state_ = state;
    return 0;
}

int tt_thread_attr_getdetachstate(const tt_thread_attr_t *attr, int *state)
{
    *state = attr->detach_state_;
    return 0;
}

int tt_thread_attr_setstacksize(tt_thread_attr_t *attr, size_t size)
{
    if (size < TT_THREAD_STACK_MIN || size > LARGEST_STACK)
        return EINVAL;
    attr->stack_size_ = size;
    return 0;
}

int tt_thread_attr_getstacksize(const tt_thread_attr_t *attr, size_t *size)
{
    *size = attr->stack_size_;
    return 0;
}
