/* Work-first tasks: a spawn runs the child and leaves the parent to be stolen. A core then needs only as many stacks
 * as the recursion is deep, and a loop of spawns needs one. */
#include <errno.h>
#include <stdlib.h>
#include <ticktrail/task.h>

/* A group remembers this many ended tasks for the trace. Past that it keeps the first ones, and the latest. */
#define MOST_REMEMBERED 65536

/* The tasks that ended before their group's sync, noted only while `depend` is being recorded. */
typedef struct {
    size_t count, capacity;
    uint64_t ids[];
} ended_t;

static void remember(tt_task_group_t *group, uint64_t id)
{
    ended_t *ended = group->ended_;
    const size_t count = ended ? ended->count : 0;
    if (!ended || (count == ended->capacity && count < MOST_REMEMBERED)) {
        const size_t capacity = count ? 2 * count : 4;
        ended_t *const grown = realloc(ended, sizeof(ended_t) + capacity * sizeof(uint64_t));
        if (grown) {
            *grown = (ended_t){count, capacity};
            group->ended_ = ended = grown;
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
        group->ended_ = NULL;
    }
}

static int handle_exit(const tt_request_t *request)
{
    tt_task_group_t *const group = request->object;
    if (--group->running_ > 0 || group->waiters_.length == 0) {
        if (tt_depend_wanted())
            remember(group, tt_vp_id(request->vp));
        return 0;
    }
    while (group->waiters_.length > 0)
        record_ended(tt_wake(request, &group->waiters_, 0), group);
    forget_ended(group);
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
    group->running_++;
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

int(tt_task_sync)(tt_task_group_t *group)
{
    static tt_request_type_t type = {.name = "task.sync", .handler = handle_sync, .flags = TT_REQUEST_DEPTH_FIRST};
    return group ? tt_request(&type, group, NULL, NULL, TT_CALLER) : EINVAL;
}
