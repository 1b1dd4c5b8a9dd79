/* Work-first tasks: a spawn runs the child and leaves the parent to be stolen. A core then needs only as many stacks
 * as the recursion is deep, and a loop of spawns needs one. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <ticktrail/task.h>

/* A group remembers this many ended tasks for the trace. Past that it keeps the first ones, and the latest. */
#define MOST_REMEMBERED 65536

/* The tasks that ended before their group's sync, noted only while `depend` is being recorded. */
typedef struct {
    size_t count, capacity;
    uint64_t ids[];
} ended_t;

static __attribute__((noinline)) void remember(tt_task_group_t *group, uint64_t id)
{
    ended_t *ended = group->ended_;
    const size_t count = ended ? ended->count : 0;
    if (!ended || (count == ended->capacity && count < MOST_REMEMBERED)) {
        const size_t capacity = count ? 2 * count : 4;
        ended_t *const grown = realloc(ended, sizeof(ended_t) + capacity * sizeof(uint64_t));
        if (grown) {
            *grown = (ended_t){count, capacity};
            ended = grown;
            __atomic_store_n(&group->ended_, grown, __ATOMIC_RELAXED);
        }
    }
    if (ended)
        ended->ids[count < ended->capacity ? ended->count++ : count - 1] = id;
}

static void record_ended(const tt_request_t *sync, const tt_task_group_t *group)
{
    const ended_t *const ended = group->ended_;
    for (size_t i = 0; ended && i < ended->count; i++)
        tt_depend(sync, ended->ids[i]);
}

static void forget_ended(tt_task_group_t *group)
{
    if (group->ended_) {
        free(group->ended_);
        __atomic_store_n(&group->ended_, NULL, __ATOMIC_RELAXED);
    }
}

/* A handler's last touch of the group. Release: a sync that sees 0 without the guard may free the group at once. */
static void set_running(tt_task_group_t *group, size_t running)
{
    __atomic_store_n(&group->running_, running, __ATOMIC_RELEASE);
}

static int handle_exit(const tt_request_t *request)
{
    tt_task_group_t *const group = request->object;
    if (group->running_ == 1 && group->waiters_.length > 0) {
        while (group->waiters_.length > 0)
            record_ended(tt_wake(request, &group->waiters_, 0), group);
        forget_ended(group);
    } else if (tt_depend_wanted()) {
        remember(group, tt_vp_id(request->vp));
    }
    set_running(group, group->running_ - 1);
    return 0;
}

static tt_request_type_t exit_request = {.name = "task.exit", .handler = handle_exit, .flags = TT_REQUEST_DEPTH_FIRST};
static const tt_language_t tasks = {.exit = &exit_request};

typedef struct {
    void *(*function)(void *);
    void *arg;
} spawn_t;

static int handle_spawn(const tt_request_t *request)
{
    tt_task_group_t *const group = request->object;
    const spawn_t *const spawn = request->data;
    if (!tt_vp_create(request, &tasks, spawn->function, spawn->arg, group, 0))
        return EAGAIN;
    set_running(group, group->running_ + 1);
    return 0;
}

int(tt_task_spawn)(tt_task_group_t *group, void *(*function)(void *), void *arg)
{
    static tt_request_type_t type = {
        .name = "task.spawn", .handler = handle_spawn, .flags = TT_REQUEST_SUSPENDS | TT_REQUEST_DEPTH_FIRST};
    return group && function ? tt_request(&type, group, NULL, &(spawn_t){function, arg}, TT_CALLER) : EINVAL;
}

static int handle_sync(const tt_request_t *request)
{
    tt_task_group_t *const group = request->object;
    if (group->running_ > 0)
        return tt_wait(request, &group->waiters_);
    record_ended(request, group);
    forget_ended(group);
    return 0;
}

static bool has_nothing_to_sync(const tt_task_group_t *group)
{
    return __atomic_load_n(&group->running_, __ATOMIC_ACQUIRE) == 0 &&
           !__atomic_load_n(&group->ended_, __ATOMIC_RELAXED);
}

int(tt_task_sync)(tt_task_group_t *group)
{
    static tt_request_type_t type = {.name = "task.sync", .handler = handle_sync, .flags = TT_REQUEST_DEPTH_FIRST};
    if (!group)
        return EINVAL;
    return has_nothing_to_sync(group) && tt_fast_path(true) ? 0 : tt_request(&type, group, NULL, NULL, TT_CALLER);
}
