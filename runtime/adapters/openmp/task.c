#include "runtime/adapters/openmp/task.h"

#include "runtime/adapters/common/thread.h"

#include <stdlib.h>

static PER_THREAD struct task *current, *member, *initial;
static _Atomic bool out_of_memory;

void task_give_up(void)
{
    if (!atomic_exchange(&out_of_memory, true)) {
        host_say("out of memory: OpenMP is not traced from here on");
        tt_annotate("adapter.openmp.incomplete", "out of memory");
    }
}

bool task_out_of_memory(void)
{
    return atomic_load_explicit(&out_of_memory, memory_order_relaxed);
}

static struct task *allocate(size_t size, struct team *team, const void *site)
{
    struct task *task = malloc(size);
    if (task)
        *task = (struct task){.vp = &task->storage, .references = 1, .site = site, .team = team};
    else
        task_give_up();
    return task;
}

struct task *task_new(struct team *team, const void *site)
{
    return allocate(sizeof(struct task), team, site);
}

struct task *member_new(struct team *team)
{
    struct task *task = allocate(sizeof *task + sizeof *task->share, team, team->site);
    if (task) {
        task->share = (struct share *)(task + 1);
        *task->share = (struct share){0};
    }
    return task;
}

struct task *task_hold(struct task *task)
{
    if (task)
        atomic_fetch_add_explicit(&task->references, 1, memory_order_relaxed);
    return task;
}

void task_release(struct task *task)
{
    if (task && (atomic_load_explicit(&task->references, memory_order_acquire) == 1 ||
                 atomic_fetch_sub_explicit(&task->references, 1, memory_order_acq_rel) == 1))
        free(task);
}

bool task_list_add(struct task_list *list, struct task *task)
{
    if (list->count == list->room) {
        const uint32_t room = list->room ? 2 * list->room : 2;
        struct task **tasks = reallocarray(list->tasks, room, sizeof(struct task *));
        if (!tasks) {
            task_give_up();
            return false;
        }
        list->tasks = tasks;
        list->room = room;
    }
    list->tasks[list->count++] = task_hold(task);
    return true;
}

void task_list_clear(struct task_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        task_release(list->tasks[i]);
    free(list->tasks);
    *list = (struct task_list){0};
}

static struct task *initial_task(void)
{
    /* Asked each time, because a forked child's thread is a new VP. */
    struct vp *own = thread_adopt();
    if (!own || (!initial && !(initial = task_new(NULL, NULL))))
        return NULL;
    initial->vp = own;
    if (!current)
        current = task_hold(initial);
    return initial;
}

struct task *task_current(void)
{
    return task_out_of_memory() ? NULL : current && current != initial ? current : initial_task();
}

struct task *task_from(const ompt_data_t *data)
{
    if (task_out_of_memory())
        return NULL;
    if (data && data->ptr)
        return data->ptr;
    if (!member)
        return initial_task();
    /* A large taskloop is split by helper tasks, which create for a parent that may be on another thread. */
    if (data != member->data && !member->is_finished)
        for (struct task *other = member->team->members; other; other = other->next_member)
            if (other->data == data)
                return other;
    return member;
}

struct task *task_member(void)
{
    return member;
}

void task_set_member(struct task *task)
{
    task_hold(task);
    task_release(member);
    member = task;
}

void task_forget_thread(void)
{
    if (current != initial)
        task_switch_to(NULL);
    task_set_member(NULL);
    task_release(current);
    task_release(initial);
    current = initial = NULL;
}

void task_switch_to(struct task *task)
{
    if (task != current) {
        if (current)
            vp_suspend(REQUEST("omp.task_switch"), task ? task->site : current->site);
        task_release(current);
        current = task_hold(task);
    }
    if (task && !task->is_waiting && !task->is_finished && !tt_adapter_thread_.running)
        vp_resume(task->vp);
}

void task_wait(struct task *task, struct request *request, const void *site, const void *object)
{
    task_switch_to(task);
    vp_suspend(request, site);
    vp_block(task->vp, object);
    task->is_waiting = true;
}

void task_wake(struct task *task, uint64_t waker)
{
    if (task->is_waiting)
        vp_unblock(task->vp, waker);
    task->is_waiting = false;
    task_switch_to(task);
}
