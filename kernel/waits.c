#include "kernel/waits.h"

#include "base/alloc.h"
#include "base/minmax.h"

#define PEEK_AFTER_NS (TT_NS_PER_MS / 2)
#define PEEK_BYTES (16u << 10)
#define PEEK_COST_NS (TT_NS_PER_S / 1000)
#define MOST_CREDIT_NS (1000 * PEEK_COST_NS)

/* Yama refuses every process, and logs each attempt. */
#define MOST_REFUSALS 8u

void waits_init(waits_t *waits, tasks_t *tasks, queue_t *queue, bool has_stacks)
{
    *waits = (waits_t){.tasks = tasks,
                       .queue = queue,
                       .syscalls.symbols = has_stacks && ARCH_HIDES_SYSCALL ? fopen("/proc/kallsyms", "re") : NULL,
                       .unknown = producer_name(tasks->producer, "blocked"),
                       .room = xcalloc(PEEK_BYTES, 1)};
}

void waits_free(waits_t *waits)
{
    syscalls_free(&waits->syscalls);
    VECTOR_FREE(&waits->unexplained);
    free(waits->room);
}

static tt_name_t name_or_unknown(const waits_t *waits, const char *text)
{
    const tt_name_t name = text ? producer_name(waits->tasks->producer, text) : 0;
    return name ? name : waits->unknown;
}

static const char *reason_of(waits_t *waits, const thread_t *thread, const record_t *record)
{
    const registers_t *const registers = &record->snapshot.registers;
    if (!register_is_known(registers, REG_SP))
        return NULL;
    const uint64_t pc = registers->value[REG_PC];
    const mapping_t *const mapping = space_find(tasks_space(waits->tasks, thread), pc);
    const int64_t number = mapping
                               ? arch_syscall(registers->value, image_code_before(mapping->image, pc - mapping->bias))
                               : SYSCALL_UNKNOWN;
    if (number == SYSCALL_NONE) /* a thread that is stopped or frozen can be woken by a signal */
        return record->is_uninterruptible ? "page_fault" : NULL;
    const char *const name = syscall_name(number);
    return name ? name : syscalls_find(&waits->syscalls, record->kernel_chain, record->kernel_depth);
}

void waits_prepare(waits_t *waits, thread_t *thread, const record_t *record)
{
    free(thread->block_stack);
    thread->block_stack = tasks_unwind(waits->tasks, thread, &record->snapshot);
    thread->block_name = name_or_unknown(waits, reason_of(waits, thread, record));
    thread->blocking_ns = record->ns;
}

void waits_begin(waits_t *waits, thread_t *thread, const record_t *record)
{
    call_stack_t *const stack = thread->block_stack;
    const tt_name_t name = stack ? thread->block_name : waits->unknown;
    thread->block_stack = NULL;
    thread->blocked_ns = record->ns;
    const uint64_t ticket = queue_add(waits->queue, (queued_t){.type = TT_SWITCH_OUT,
                                                               .ns = record->ns,
                                                               .cpu = record->cpu,
                                                               .tid = thread->tid,
                                                               .name = name,
                                                               .stack = stack});
    thread->block_ticket = name == waits->unknown ? ticket : 0;
    if (thread->block_ticket && !thread->awaits_peek) {
        thread->awaits_peek = true;
        VECTOR_PUSH(&waits->unexplained, thread->tid);
    }
}

void waits_end(waits_t *waits, thread_t *thread, uint64_t ns)
{
    queued_t *const mistaken = ns <= thread->peeked_ns ? queue_find(waits->queue, thread->block_ticket) : NULL;
    if (mistaken) {
        mistaken->name = waits->unknown;
        if (thread->has_peeked_stack) {
            free(mistaken->stack);
            mistaken->stack = NULL;
        }
    }
    thread->peeked_ns = thread->block_ticket = 0;
    if (thread->block_stack) { /* its switch was lost, or a wake-up had overtaken it */
        free(thread->block_stack);
        thread->block_stack = NULL;
    }
}

/* False if it is not blocked, or not ours to look at. */
static bool look_at(waits_t *waits, const thread_t *thread, tt_name_t *name, snapshot_t *snapshot)
{
    if (thread->process->refuses_peeks || waits->refusals >= MOST_REFUSALS)
        return false;
    int64_t number = SYSCALL_UNKNOWN;
    const peek_t outcome = procfs_peek(thread->process->pid, thread->tid, &number, snapshot, waits->room, PEEK_BYTES);
    thread->process->refuses_peeks = outcome == PEEK_REFUSED;
    waits->refusals += outcome == PEEK_REFUSED;
    if (outcome != PEEK_DONE)
        return false;
    waits->refusals = 0;
    /* A 32-bit program numbers its calls differently, and keeps its stack low. */
    *name = name_or_unknown(waits, snapshot->registers.value[REG_SP] > UINT32_MAX ? syscall_name(number) : NULL);
    return true;
}

void waits_adopt(waits_t *waits, thread_t *thread)
{
    snapshot_t snapshot;
    if (look_at(waits, thread, &thread->block_name, &snapshot))
        thread->block_stack = tasks_unwind(waits->tasks, thread, &snapshot);
}

static void peek(waits_t *waits, thread_t *thread, queued_t *event)
{
    if (waits->credit_ns < PEEK_COST_NS)
        return;
    waits->credit_ns -= thread->process->refuses_peeks ? 0 : PEEK_COST_NS;
    snapshot_t snapshot;
    if (!look_at(waits, thread, &event->name, &snapshot))
        return;
    thread->peeked_ns = tt_host_ns();
    thread->has_peeked_stack = !event->stack;
    if (!event->stack)
        event->stack = tasks_unwind(waits->tasks, thread, &snapshot);
}

bool waits_peek(waits_t *waits, uint64_t horizon_ns)
{
    waits->credit_ns = min_u64(waits->credit_ns + elapsed(waits->peeked_ns, horizon_ns), MOST_CREDIT_NS);
    waits->peeked_ns = horizon_ns;
    const size_t count = waits->unexplained.count;
    waits->unexplained.count = 0;
    for (size_t i = 0; i < count; i++) {
        thread_t *const thread = tasks_find(waits->tasks, waits->unexplained.items[i]);
        if (!thread || !thread->awaits_peek)
            continue;
        queued_t *const event = queue_find(waits->queue, thread->block_ticket);
        thread->awaits_peek = event && thread->blocked_ns + PEEK_AFTER_NS > horizon_ns;
        if (thread->awaits_peek)
            waits->unexplained.items[waits->unexplained.count++] = thread->tid;
        else if (event && thread->state == THREAD_BLOCKED)
            peek(waits, thread, event);
    }
    return count && waits->refusals < MOST_REFUSALS;
}
