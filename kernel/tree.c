#include "kernel/tree.h"

#include "base/alloc.h"
#include "base/message.h"
#include "base/minmax.h"

#include <inttypes.h>

/* From a thread's last look at its condition to its switch, and from there to its return if a core is free. */
#define EARLY_WAKEUP_NS UINT64_C(20000)
#define PROMPT_RETURN_NS TT_NS_PER_MS

/* From queueing a packet to waking its reader. */
#define DELIVERY_NS UINT64_C(200000)

#define TIDY_INTERVAL_NS (250 * TT_NS_PER_MS)

void tree_init(tree_t *tree, producer_t *producer, tree_options_t options)
{
    *tree = (tree_t){.options = options,
                     .preempted = producer_name(producer, "preempted"),
                     .interrupt = producer_name(producer, "interrupt"),
                     .kernel = producer_name(producer, "kernel"),
                     .thread = producer_name(producer, "thread"),
                     .process = producer_name(producer, "process")};
    tasks_init(&tree->tasks, producer);
    queue_init(&tree->queue, producer);
    waits_init(&tree->waits, &tree->tasks, &tree->queue, options.has_stacks);
    tree->swept_at = tree->tasks.losses;
}

void tree_free(tree_t *tree)
{
    waits_free(&tree->waits);
    queue_free(&tree->queue);
    tasks_free(&tree->tasks);
}

/* At the record's time and place. Returns the ticket, or 0 before the beginning. */
static inline uint64_t emit(tree_t *tree, const record_t *at, queued_t event)
{
    event.ns = at->ns;
    event.cpu = at->cpu;
    return tree->has_begun ? queue_add(&tree->queue, event) : 0;
}

static tt_name_t name_of(const tree_t *tree, const char *text)
{
    return tree->has_begun ? producer_name(tree->tasks.producer, text) : 0;
}

static void emit_name(tree_t *tree, const record_t *at, const thread_t *thread)
{
    const tt_name_t name = name_of(tree, thread->name);
    emit(tree, at, (queued_t){.type = TT_THREAD_NAME, .tid = thread->tid, .name = name, .arg = thread->process->pid});
}

static void begin(tree_t *tree)
{
    tree->has_begun = true;
    for (const map_entry_t *entry = NULL; (entry = map_next(&tree->tasks.threads, entry));) {
        thread_t *const thread = entry->value;
        const record_t at = {.ns = tree->options.from_ns, .cpu = thread->cpu};
        emit_name(tree, &at, thread);
        if (thread->state == THREAD_UNKNOWN && thread->block_stack)
            thread->state = THREAD_BLOCKED;
        if (thread->state == THREAD_BLOCKED)
            waits_begin(&tree->waits, thread, &at);
    }
    for (const map_entry_t *entry = NULL; (entry = map_next(&tree->tasks.threads, entry));) {
        const thread_t *const thread = entry->value;
        const record_t at = {.ns = tree->options.from_ns, .cpu = thread->cpu};
        if (thread->state == THREAD_RUNNING)
            emit(tree, &at, (queued_t){.type = TT_SWITCH_IN, .tid = thread->tid});
    }
}

void tree_adopt(tree_t *tree, uint32_t pid, uint32_t tid)
{
    thread_t *const thread = tasks_add(&tree->tasks, pid, tid);
    procfs_name(pid, tid, thread->name);
    tasks_space(&tree->tasks, thread);
    waits_adopt(&tree->waits, thread);
}

static void set_name(thread_t *thread, const char *name)
{
    snprintf(thread->name, sizeof thread->name, "%s", name);
}

static thread_t *take_over_leader(tree_t *tree, const record_t *record, thread_t *old)
{
    thread_t *const thread = tasks_add(&tree->tasks, record->pid, record->tid);
    memcpy(thread->name, old->name, sizeof thread->name);
    emit(tree, record, (queued_t){.type = TT_FORK, .tid = old->tid, .name = tree->thread, .arg = thread->tid});
    emit(tree, record, (queued_t){.type = TT_EXIT, .tid = old->tid, .arg = record->pid});
    tasks_remove(&tree->tasks, old);
    return thread;
}

/* A thread whose fork we have not seen. */
static thread_t *meet(tree_t *tree, const record_t *record)
{
    const process_t *const process = map_find(&tree->tasks.processes, record->pid, 0);
    thread_t *const last = process && process->thread_count == 1 ? tasks_find(&tree->tasks, process->tid_sum) : NULL;
    if (last && record->tid == record->pid && last->state == THREAD_RUNNING && last->cpu == record->cpu)
        return take_over_leader(tree, record, last);
    thread_t *const thread = tasks_add(&tree->tasks, record->pid, record->tid);
    if (record->kind == RECORD_EXEC)
        set_name(thread, record->name);
    else
        procfs_name(record->pid, record->tid, thread->name);
    emit_name(tree, record, thread);
    return thread;
}

static bool is_duplicate(const tree_t *tree, thread_t *thread, const record_t *record)
{
    if (!thread->event_ids)
        thread->event_ids = xcalloc((size_t)tree->options.cpu_count * SOURCE_COUNT, sizeof *thread->event_ids);
    uint64_t *const id = &thread->event_ids[record->cpu * SOURCE_COUNT + record->source];
    if (!*id)
        *id = record->event_id;
    return *id != record->event_id;
}

static void switch_in(tree_t *tree, thread_t *thread, const record_t *record)
{
    queued_t *const early = queue_find(&tree->queue, thread->early_ticket);
    if (early && thread->state == THREAD_BLOCKED && elapsed(early->ns, record->ns) < PROMPT_RETURN_NS)
        early->type = TT_WAKEUP;
    thread->early_ticket = thread->early_wakeup.ns = thread->packet_ns = 0;
    waits_end(&tree->waits, thread, record->ns);
    thread->state = THREAD_RUNNING;
    thread->cpu = record->cpu;
    emit(tree, record, (queued_t){.type = TT_SWITCH_IN, .tid = thread->tid});
}

static void block(tree_t *tree, thread_t *thread, const record_t *record)
{
    thread->state = THREAD_BLOCKED;
    if (!tree->has_begun)
        return;
    const uint64_t since_ns = thread->block_stack ? thread->blocking_ns : record->ns;
    waits_begin(&tree->waits, thread, record);
    /* Withdrawn, until it turns out that nothing else woke the thread. */
    if (thread->early_wakeup.ns && elapsed(thread->early_wakeup.ns, since_ns) < EARLY_WAKEUP_NS) {
        thread->early_wakeup.ns = record->ns;
        thread->early_ticket = queue_add(&tree->queue, thread->early_wakeup);
    }
}

static void wake(tree_t *tree, thread_t *waker, const record_t *record)
{
    const bool is_delivery = record->context == CONTEXT_SOFTIRQ && record->ns - waker->packet_ns < DELIVERY_NS;
    if (is_delivery)
        waker->packet_ns = 0;
    thread_t *const woken = tree->options.is_root_namespace ? tasks_find(&tree->tasks, record->other_tid)
                                                            : tasks_find_by_root_tid(&tree->tasks, record->other_tid);
    if (!woken || woken == waker || woken->state == THREAD_RUNNABLE)
        return;
    const bool is_own = record->context == CONTEXT_TASK || is_delivery;
    queued_t event = {.ns = record->ns,
                      .cpu = record->cpu,
                      .tid = is_own ? waker->tid : 0,
                      .name = is_own ? 0 : tree->interrupt,
                      .arg = woken->tid};
    if (woken->state == THREAD_RUNNING) {
        woken->early_wakeup = event;
        return;
    }
    woken->state = THREAD_RUNNABLE;
    event.type = TT_WAKEUP;
    emit(tree, record, event);
}

static void start_child(tree_t *tree, const thread_t *parent, const record_t *record)
{
    const bool is_thread = record->other_pid == parent->process->pid;
    if (!record->other_tid || !record->other_pid || record->other_tid == parent->tid)
        return;
    thread_t *const known = tasks_find(&tree->tasks, record->other_tid);
    if (known) /* we found it in /proc first, or have lost an exit */
        tasks_remove(&tree->tasks, known);
    thread_t *const child = tasks_add(&tree->tasks, record->other_pid, record->other_tid);
    memcpy(child->name, parent->name, sizeof child->name);
    child->state = THREAD_RUNNABLE;
    child->cpu = record->cpu;
    if (!is_thread) {
        space_free(&child->process->space, &tree->tasks.images);
        child->process->space = space_copy(&parent->process->space, &tree->tasks.images, record->other_pid);
        child->process->read_at = parent->process->read_at;
    }
    const tt_name_t name = is_thread ? tree->thread : tree->process;
    emit(tree, record, (queued_t){.type = TT_FORK, .tid = parent->tid, .name = name, .arg = child->tid});
}

static void rename_thread(tree_t *tree, thread_t *thread, const record_t *record)
{
    if (!thread || strcmp(thread->name, record->name) == 0)
        return;
    set_name(thread, record->name);
    emit_name(tree, record, thread);
}

static void start_program(tree_t *tree, thread_t *thread, const record_t *record)
{
    process_t *const process = thread->process;
    space_free(&process->before_exec, &tree->tasks.images);
    process->before_exec = process->space;
    process->space = (space_t){0};
    process->read_at = tree->tasks.losses;
    process->refuses_peeks = false;
    const tt_name_t name = name_of(tree, record->name);
    const uint64_t ticket =
        emit(tree, record, (queued_t){.type = TT_EXEC, .tid = thread->tid, .name = name, .arg = process->pid});
    process->exec_ticket = strlen(record->name) == THREAD_NAME_BYTES - 1 ? ticket : 0;
    rename_thread(tree, thread, record);
}

static void map_region(tree_t *tree, const thread_t *thread, const record_t *record)
{
    process_t *const process = thread->process;
    space_map(&process->space, &tree->tasks.images, process->pid, &record->region);
    /* The kernel keeps 15 bytes of a program's name. Its file, which is mapped first, has the rest. */
    const char *const slash = strrchr(record->region.path, '/');
    queued_t *const exec = slash ? queue_find(&tree->queue, process->exec_ticket) : NULL;
    if (exec && strncmp(slash + 1, thread->name, THREAD_NAME_BYTES - 1) == 0)
        exec->name = name_of(tree, slash + 1);
    if (exec)
        process->exec_ticket = 0;
}

static void end_thread(tree_t *tree, thread_t *thread, const record_t *record)
{
    const uint32_t pid = thread->process->pid;
    emit(tree, record, (queued_t){.type = TT_EXIT, .tid = thread->tid, .arg = pid});
    if (thread->process->thread_count == 1 && procfs_is_alive(pid, pid)) {
        if (!tree->unfollowed++)
            message("process %" PRIu32 " ran a set-uid or unreadable program, which the kernel hides: "
                    "its events end there",
                    pid);
        char count[24];
        snprintf(count, sizeof count, "%" PRIu64, tree->unfollowed);
        producer_annotate(tree->tasks.producer, "kernel.unfollowed", count);
    }
    tasks_remove(&tree->tasks, thread);
}

static void take_sample(tree_t *tree, const thread_t *thread, const record_t *record)
{
    call_stack_t *const stack = tasks_unwind(&tree->tasks, thread, &record->snapshot);
    const tt_name_t name = record->is_in_kernel ? tree->kernel : 0;
    emit(tree, record, (queued_t){.type = TT_SAMPLE, .tid = thread->tid, .name = name, .stack = stack});
}

static void lose(tree_t *tree, const record_t *record)
{
    if (record->source == SOURCE_BLOCKS) /* no event is missing, only its stack */
        return;
    tree->tasks.losses += record->source == SOURCE_TASKS;
    emit(tree, record, (queued_t){.type = TT_LOST, .arg = record->kind == RECORD_LOST ? record->lost : 1});
}

static void act(tree_t *tree, thread_t *thread, const record_t *record)
{
    switch (record->kind) {
    case RECORD_PREEMPTED:
        thread->state = THREAD_RUNNABLE;
        emit(tree, record, (queued_t){.type = TT_SWITCH_OUT, .tid = thread->tid, .name = tree->preempted});
        break;
    case RECORD_BLOCKED:
        block(tree, thread, record);
        break;
    case RECORD_WAKING:
        wake(tree, thread, record);
        break;
    case RECORD_PACKET:
        thread->packet_ns = record->context == CONTEXT_TASK ? record->ns : thread->packet_ns;
        break;
    case RECORD_FORK:
        start_child(tree, thread, record);
        break;
    case RECORD_EXIT:
        end_thread(tree, thread, record);
        break;
    case RECORD_COMM:
        rename_thread(tree, tasks_find(&tree->tasks, record->other_tid), record);
        break;
    case RECORD_EXEC:
        start_program(tree, thread, record);
        break;
    case RECORD_MMAP:
        map_region(tree, thread, record);
        break;
    case RECORD_SAMPLE:
        if (tree->has_begun)
            take_sample(tree, thread, record);
        break;
    case RECORD_BLOCKING:
        if (tree->has_begun)
            waits_prepare(&tree->waits, thread, record);
        break;
    default:
        break;
    }
}

void tree_handle(tree_t *tree, const record_t *record)
{
    if (!tree->has_begun && record->ns >= tree->options.from_ns)
        begin(tree);
    if (record->kind == RECORD_LOST || record->kind == RECORD_THROTTLE) {
        lose(tree, record);
        return;
    }
    thread_t *thread = tasks_find(&tree->tasks, record->tid);
    if ((int32_t)record->tid <= 0 || (int32_t)record->pid <= 0 || (!thread && record->kind == RECORD_EXIT))
        return;
    if (!thread)
        thread = meet(tree, record);
    if (tree->options.may_overlap && is_duplicate(tree, thread, record))
        return;
    if (!tree->options.is_root_namespace && (record->kind == RECORD_WAKING || record->kind == RECORD_BLOCKING))
        tasks_learn_root_tid(&tree->tasks, thread, record->root_tid);
    /* Any record shows that its thread is on that CPU, even if the switch came before we did, or was lost. */
    if (thread->state != THREAD_RUNNING || thread->cpu != record->cpu)
        switch_in(tree, thread, record);
    act(tree, thread, record);
}

/* A thread whose exit was lost would stay for ever. One that /proc lacks has until the next sweep to show its exit. */
static void sweep(tree_t *tree)
{
    const bool has_lost = tree->swept_at != tree->tasks.losses;
    VECTOR(thread_t *) gone = {0};
    tree->swept_at = tree->tasks.losses;
    tree->has_gone_threads = false;
    for (const map_entry_t *entry = NULL; (entry = map_next(&tree->tasks.threads, entry));) {
        thread_t *const thread = entry->value;
        if (thread->is_gone)
            VECTOR_PUSH(&gone, thread);
        else if (has_lost && !procfs_process_of(thread->tid))
            tree->has_gone_threads = thread->is_gone = true;
    }
    for (size_t i = 0; i < gone.count; i++)
        tasks_remove(&tree->tasks, gone.items[i]);
    VECTOR_FREE(&gone);
}

void tree_tidy(tree_t *tree, uint64_t horizon_ns)
{
    if (!tree->has_begun && horizon_ns >= tree->options.from_ns)
        begin(tree);
    if (horizon_ns < tree->tidy_due_ns)
        return;
    tree->tidy_due_ns = horizon_ns + TIDY_INTERVAL_NS;
    if (tree->swept_at != tree->tasks.losses || tree->has_gone_threads)
        sweep(tree);
    images_trim(&tree->tasks.images);
}
