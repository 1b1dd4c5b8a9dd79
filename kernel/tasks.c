#include "kernel/tasks.h"

#include "base/alloc.h"

void tasks_init(tasks_t *tasks, producer_t *producer)
{
    *tasks = (tasks_t){.producer = producer,
                       .threads = MAP_OF(thread_t),
                       .processes = MAP_OF(process_t),
                       .root_tids = MAP_OF(uint32_t),
                       .losses = 1};
    images_init(&tasks->images);
}

static void release_thread(thread_t *thread)
{
    free(thread->event_ids);
    free(thread->block_stack);
}

static void release_process(tasks_t *tasks, process_t *process)
{
    space_free(&process->space, &tasks->images);
    space_free(&process->before_exec, &tasks->images);
}

void tasks_free(tasks_t *tasks)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&tasks->threads, entry));)
        release_thread(entry->value);
    for (const map_entry_t *entry = NULL; (entry = map_next(&tasks->processes, entry));)
        release_process(tasks, entry->value);
    map_free(&tasks->threads);
    map_free(&tasks->processes);
    map_free(&tasks->root_tids);
    images_free(&tasks->images);
}

thread_t *tasks_add(tasks_t *tasks, uint32_t pid, uint32_t tid)
{
    process_t *const process = map_get(&tasks->processes, pid, 0);
    process->pid = pid;
    process->thread_count++;
    process->tid_sum += tid;
    thread_t *const thread = map_get(&tasks->threads, tid, 0);
    *thread = (thread_t){.tid = tid, .process = process};
    return thread;
}

void tasks_remove(tasks_t *tasks, thread_t *thread)
{
    process_t *const process = thread->process;
    process->tid_sum -= thread->tid;
    if (--process->thread_count == 0) {
        release_process(tasks, process);
        map_remove(&tasks->processes, process->pid, 0);
    }
    release_thread(thread);
    map_remove(&tasks->root_tids, thread->root_tid, 0);
    map_remove(&tasks->threads, thread->tid, 0);
}

void tasks_learn_root_tid(tasks_t *tasks, thread_t *thread, uint32_t root_tid)
{
    if (thread->root_tid == root_tid)
        return;
    map_remove(&tasks->root_tids, thread->root_tid, 0);
    thread->root_tid = root_tid;
    *(uint32_t *)map_get(&tasks->root_tids, root_tid, 0) = thread->tid;
}

thread_t *tasks_find_by_root_tid(const tasks_t *tasks, uint32_t root_tid)
{
    const uint32_t *const tid = map_find(&tasks->root_tids, root_tid, 0);
    return tid ? tasks_find(tasks, *tid) : NULL;
}

const space_t *tasks_space(tasks_t *tasks, const thread_t *thread)
{
    process_t *const process = thread->process;
    if (process->read_at != tasks->losses)
        space_read(&process->space, &tasks->images, process->pid, thread->tid);
    process->read_at = tasks->losses;
    return &process->space;
}

static uint64_t site_of(producer_t *producer, const unwound_frame_t *frame)
{
    image_t *const image = frame->mapping ? frame->mapping->image : NULL;
    if (image && !image->has_site_base) {
        image->site_base = producer_module(producer, image->path, image->build_id, image->build_id_bytes);
        image->has_site_base = true;
    }
    const uint64_t offset = image ? frame->address - frame->mapping->bias : 0;
    return image && image->site_base && offset >> TT_SITE_OFFSET_BITS == 0 ? image->site_base + offset
                                                                           : tt_site(TT_SITE_ADDRESS, frame->address);
}

call_stack_t *tasks_unwind(tasks_t *tasks, const thread_t *thread, const snapshot_t *snapshot)
{
    unwound_t *const unwound = &tasks->unwound;
    unwind(tasks_space(tasks, thread), snapshot, unwound);
    if (unwound->depth && !unwound->frames[0].mapping)
        unwound->frames[0].mapping = space_find(&thread->process->before_exec, unwound->frames[0].address);
    call_stack_t *const stack = xchecked(malloc(sizeof *stack + unwound->depth * sizeof *stack->sites));
    stack->depth = unwound->depth;
    stack->is_cut = unwound->is_cut;
    for (uint32_t i = 0; i < unwound->depth; i++)
        stack->sites[i] = site_of(tasks->producer, &unwound->frames[i]);
    return stack;
}
