#include "runtime/adapters/openmp/dependences.h"

#include <search.h>
#include <stdlib.h>

/* The siblings that last used one address. Readers, and the members of a set, share a generation: they follow the
 * generation before, and not each other. */
struct access {
    const void *address;
    ompt_dependence_type_t type;
    struct task_list latest, before;
};

static int compare_accesses(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t)((const struct access *)left)->address;
    const uintptr_t b = (uintptr_t)((const struct access *)right)->address;
    return (a > b) - (a < b);
}

static void free_access(void *pointer)
{
    struct access *access = pointer;
    task_list_clear(&access->latest);
    task_list_clear(&access->before);
    free(access);
}

static struct access *access_to(struct task *parent, const void *address)
{
    const struct access key = {.address = address};
    struct access **found = tfind(&key, &parent->child_accesses, compare_accesses);
    if (found)
        return *found;
    struct access *access = malloc(sizeof *access);
    if (access) {
        *access = key;
        if (tsearch(access, &parent->child_accesses, compare_accesses))
            return access;
    }
    free(access);
    task_give_up();
    return NULL;
}

static bool shares_generation(const struct access *access, ompt_dependence_type_t type)
{
    return type == access->type && type != ompt_dependence_type_out && type != ompt_dependence_type_inout;
}

static bool orders_iterations(ompt_dependence_type_t type)
{
    return type == ompt_dependence_type_source || type == ompt_dependence_type_sink;
}

/* The caller holds `task`'s latch. Latches are taken from later task to earlier, never the other way. */
static void follow(struct task *task, struct task *predecessor)
{
    if (predecessor == task)
        return;
    latch_take(&predecessor->latch);
    const struct task_list *edges = &predecessor->successors;
    if (predecessor->is_finished)
        vp_depend(task->vp, predecessor->vp->id);
    else if (!edges->count || edges->tasks[edges->count - 1] != task)
        task->unmet += task_list_add(&predecessor->successors, task);
    latch_drop(&predecessor->latch);
}

static void add_clause(struct task *task, const ompt_dependence_t *clause)
{
    struct access *access = access_to(task->awaits_inputs ? task : task->parent, clause->variable.ptr);
    if (!access)
        return;
    const bool shares = shares_generation(access, clause->dependence_type);
    const struct task_list *predecessors = shares ? &access->before : &access->latest;
    for (uint32_t i = 0; i < predecessors->count; i++)
        follow(task, predecessors->tasks[i]);
    if (task->awaits_inputs)
        return;
    if (!shares) {
        task_list_clear(&access->before);
        access->before = access->latest;
        access->latest = (struct task_list){0};
        access->type = clause->dependence_type;
    }
    task->has_clauses = true;
    task_list_add(&access->latest, task);
}

void dependences_add(struct task *task, const ompt_dependence_t *clauses, int count)
{
    if (count == 0 || orders_iterations(clauses[0].dependence_type) || (!task->parent && !task->awaits_inputs))
        return;
    latch_take(&task->latch);
    for (int i = 0; i < count; i++)
        add_clause(task, &clauses[i]);
    if (task->unmet && !task->awaits_inputs)
        vp_block(task->vp, clauses[0].variable.ptr);
    latch_drop(&task->latch);
}

static void satisfy(struct task *successor, uint64_t predecessor)
{
    latch_take(&successor->latch);
    if (--successor->unmet)
        vp_depend(successor->vp, predecessor);
    else if (successor->awaits_inputs)
        successor->last_input = predecessor;
    else
        vp_unblock(successor->vp, predecessor);
    latch_drop(&successor->latch);
}

void dependences_finish(struct task *task)
{
    if (!task->has_clauses) { /* so no other task can follow it */
        atomic_store_explicit(&task->is_finished, true, memory_order_release);
        return;
    }
    latch_take(&task->latch);
    task->is_finished = true;
    latch_drop(&task->latch);
    for (uint32_t i = 0; i < task->successors.count; i++)
        satisfy(task->successors.tasks[i], task->vp->id);
    task_list_clear(&task->successors);
}

void dependences_forget(struct task *parent)
{
    tdestroy(parent->child_accesses, free_access);
    parent->child_accesses = NULL;
}

/* libomp's kmp_depend_info, which compilers build. */
struct runtime_clause {
    intptr_t address;
    size_t length;
    uint8_t flags;
};

static void make_exclusive_clauses_inout(struct runtime_clause *clauses, int32_t count)
{
    enum { INOUT = 3, MUTEXINOUTSET = 4 };
    for (int32_t i = 0; i < count; i++)
        if (clauses[i].flags & MUTEXINOUTSET)
            clauses[i].flags = INOUT;
}

/* libomp 14 writes past its buffer when it tells a tool of an undeferred task's mutexinoutset. It goes on to treat
 * the clause as inout, so that is done here first. */
EXPORT void __kmpc_omp_wait_deps(void *location, int32_t thread, int32_t count, struct runtime_clause *clauses,
                                 int32_t unaliased_count, struct runtime_clause *unaliased)
{
    make_exclusive_clauses_inout(clauses, count);
    make_exclusive_clauses_inout(unaliased, unaliased_count);
    NEXT(__kmpc_omp_wait_deps)(location, thread, count, clauses, unaliased_count, unaliased);
}
