#include "runtime/trace/emit.h"

#include "base/raw_syscall.h"
#include "runtime/trace/link.h"
#include "runtime/trace/measure.h"
#include "runtime/trace/run.h"
#include "runtime/trace/settings.h"
#include "runtime/trace/thread.h"

#include <linux/futex.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

/* A debugger that single-steps restarts a sequence for ever. */
#define MOST_RESTARTS 64
#define QUICK_DROPS 128
#define WAIT_SLICE_NS 20000000

typedef enum { APPENDED, RING_FULL, RINGS_HELD } outcome_t;

/* Where an append takes place. */
typedef struct {
    uint32_t index;
    bool claimed; /* by `owner`, rather than by being on its CPU */
} place_t;

static bool claim(tt_ring_t *ring)
{
    /* Acquire: we must see the last holder's head. */
    return !atomic_load_explicit(&ring->owner, memory_order_relaxed) &&
           !atomic_exchange_explicit(&ring->owner, 1, memory_order_acquire);
}

static uint32_t likely_cpu(void)
{
#if defined(__x86_64__)
    return (uint32_t)sched_getcpu();
#else
    const uint32_t cpu = tt_rseq_cpu(tt_self.rseq);
    return (int32_t)cpu >= 0 ? cpu : tt_self.tid; /* sched_getcpu() would be a system call */
#endif
}

/* In a portable run the spare is for signal handlers alone, so that they never wait only for interrupted threads. */
static bool find_place(const tt_run_t *run, bool restarts_left, place_t *place)
{
    const uint32_t spare = run->shape.ring_count - 1;
    if (!tt_settings.portable) {
        const uint32_t cpu = tt_rseq_cpu(tt_self.rseq);
        *place = cpu < spare && restarts_left ? (place_t){cpu, false} : (place_t){spare, true};
        return !place->claimed || claim(&run->lanes.rings[spare]);
    }
    const uint32_t first = likely_cpu() % spare;
    for (uint32_t i = 0; i < spare + (tt_self.claims > 1); i++) {
        *place = (place_t){i == spare ? spare : (first + i) % spare, true};
        if (claim(&run->lanes.rings[place->index]))
            return true;
    }
    place->index = first;
    return false;
}

/* Returns its ticks, or 0 if another writer came between. The clock is read after `head` was, so a ring's records are
 * in time order. */
static uint64_t commit(const tt_run_t *run, place_t place, uint64_t head, tt_record_t *record)
{
    tt_ring_t *const ring = &run->lanes.rings[place.index];
    char *const slot = run->lanes.slots + place.index * run->lanes.ring_bytes + (head & run->lanes.ring_mask);
    const uint32_t bytes = run->shape.record_bytes;
    const bool stamp_here = place.claimed || tt_settings.clock != TT_CLOCK_COUNTER;
    record->ticks = stamp_here ? tt_clock_read_ordered(tt_settings.clock) : 0;
    if (!place.claimed) {
        tt_pair_t pairs[TT_RECORD_PAIRS];
        memcpy(pairs, record, sizeof pairs);
        return tt_rseq_append_record(tt_self.rseq, place.index, &ring->head, head, slot, pairs, bytes, UINT64_MAX);
    }
    memcpy(slot, record, bytes == TT_RECORD_NARROW ? TT_RECORD_NARROW : sizeof *record);
    /* Release: the collector must see the record before the head. */
    atomic_store_explicit(&ring->head, head + bytes, memory_order_release);
    return record->ticks;
}

/* Returns its ticks, or 0 if the caller should look again. */
static uint64_t append_at(const tt_run_t *run, place_t place, uint64_t head, const tt_record_t *event)
{
    tt_ring_t *const ring = &run->lanes.rings[place.index];
    if (tt_ring_owes_gap(ring)) {
        tt_record_t gap = {.kind = TT_LOST, .arg = atomic_load_explicit(&ring->dropped, memory_order_relaxed)};
        if (commit(run, place, head, &gap))
            atomic_store_explicit(&ring->noted, gap.arg, memory_order_relaxed);
        return 0;
    }
    tt_record_t record = *event;
    const uint64_t cpu_time_due = tt_self.cpu_time_due;
    if (record.tid == tt_self.tid)
        tt_measure_event(&record); /* on every try, or a thread's totals could fall behind a handler's */
    const uint64_t ticks = commit(run, place, head, &record);
    if (!ticks) /* a reading of CPU time went with the record, and is still owed */
        tt_self.cpu_time_due = cpu_time_due;
    return ticks;
}

/* Wakes the collector when the ring passes half full, but not again until it has taken what was there: till then it
 * knows that it is behind. Tells the fast path how far it may go before coming back here. */
static void mind_the_fill(const tt_run_t *run, tt_ring_t *ring)
{
    const uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    const uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    const bool knows = atomic_load_explicit(&ring->woke_at, memory_order_relaxed) > tail;
    const bool has_huge_pages = run->shape.ring_bytes > TT_HUGE_PAGE;
    const uint64_t limit = has_huge_pages && head <= TT_BUSY_RING_BYTES
                               ? TT_BUSY_RING_BYTES
                               : tail + run->shape.ring_bytes / (knows ? 1 : 2);
    /* Release: whoever uses this room must, like us, see that the collector is done with it. */
    atomic_store_explicit(&ring->limit, limit, memory_order_release);
    if (has_huge_pages && head == TT_BUSY_RING_BYTES + run->shape.record_bytes)
        tt_link_wake();
    if (knows || tt_ring_has_room(ring, head, run->shape.ring_bytes / 2))
        return;
    atomic_store_explicit(&ring->woke_at, head, memory_order_relaxed);
    tt_link_wake();
}

static outcome_t append(const tt_run_t *run, const tt_record_t *event, tt_ring_t **ring)
{
    outcome_t outcome = APPENDED;
    uint64_t ticks = 0;
    tt_self.claims++;
    atomic_signal_fence(memory_order_seq_cst);
    for (int tries = 0; !ticks && outcome == APPENDED; tries++) {
        place_t place;
        const bool found = find_place(run, tries < MOST_RESTARTS, &place);
        *ring = &run->lanes.rings[place.index];
        const uint64_t head = atomic_load_explicit(&(*ring)->head, memory_order_acquire);
        if (!found)
            outcome = RINGS_HELD;
        else if (!tt_ring_has_room(*ring, head, run->shape.ring_bytes))
            outcome = RING_FULL;
        else
            ticks = append_at(run, place, head, event);
        if (found && place.claimed)
            atomic_store_explicit(&(*ring)->owner, 0, memory_order_release);
    }
    atomic_signal_fence(memory_order_seq_cst);
    tt_self.claims--;
    mind_the_fill(run, *ring);
    tt_link_check(ticks ? ticks : tt_clock_read(tt_settings.clock));
    return outcome;
}

static void wait_for_room(tt_header_t *header, uint32_t progress)
{
    atomic_store(&header->waiting, 1);
    tt_raw_syscall(SYS_futex, (long)&header->progress, FUTEX_WAIT, progress,
                   (long)&(struct timespec){.tv_nsec = WAIT_SLICE_NS});
}

/* Waits for room, and records for how long just before the event. False when it gives up. */
static bool append_patiently(tt_run_t *run, const tt_record_t *event, tt_ring_t **ring)
{
    tt_header_t *const header = run->header;
    uint32_t progress = atomic_load(&header->progress);
    if (atomic_load(&run->gave_up_at) == 1 + (uint64_t)progress)
        return false;
    uint64_t now = tt_host_ns(), told_until = now, progress_at = now;
    for (;; now = tt_host_ns()) {
        const tt_record_t stall = {.tid = event->tid, .kind = TT_STALL, .arg = now - told_until};
        outcome_t outcome = stall.arg ? append(run, &stall, ring) : APPENDED;
        if (outcome == APPENDED) {
            atomic_fetch_add(&header->stall_ns, stall.arg);
            told_until = now;
            outcome = append(run, event, ring);
        }
        if (outcome == APPENDED)
            return true;
        if (now - progress_at >= tt_settings.block_timeout_ns ||
            atomic_load(&run->gave_up_at) == 1 + (uint64_t)progress)
            break;
        if (outcome == RING_FULL)
            wait_for_room(header, progress);
        else
            sched_yield();
        const uint32_t latest = atomic_load(&header->progress);
        /* Progress frees no claim, and the holder may be the very thread that this handler interrupted. */
        if (latest != progress && outcome == RING_FULL)
            progress_at = tt_host_ns();
        progress = latest;
    }
    /* No room for a stall event, so this wait shows in run.json's total alone. */
    atomic_fetch_add(&header->stall_ns, now - told_until);
    atomic_store(&run->gave_up_at, 1 + (uint64_t)progress);
    return false;
}

/* Only a ring's own CPU counts its drops, so that they need no atomic instruction. */
static void count_drops(const tt_run_t *run, tt_ring_t *ring, uint32_t count)
{
    const uint32_t spare = run->shape.ring_count - 1;
    for (int tries = 0; !tt_settings.portable && ring != &run->lanes.rings[spare]; tries++) {
        const uint32_t cpu = tt_rseq_cpu(tt_self.rseq);
        if (cpu >= spare || tries == MOST_RESTARTS)
            ring = &run->lanes.rings[spare];
        else if (tt_rseq_count(tt_self.rseq, cpu, &run->lanes.rings[cpu].dropped, count))
            return;
    }
    atomic_fetch_add_explicit(&ring->dropped, count, memory_order_release);
}

void tt_count_drops(uint32_t count)
{
    count_drops(tt_this_run, tt_this_run->lanes.rings, count);
}

void tt_renew_drops(void)
{
    const tt_header_t *const header = __atomic_load_n(&tt_this_run->header, __ATOMIC_RELAXED);
    const uint64_t now = tt_clock_read(tt_settings.clock);
    if (header && now <= atomic_load_explicit(&header->lease, memory_order_relaxed) &&
        atomic_load_explicit(&header->gate, memory_order_relaxed) == tt_self.gate &&
        now - tt_self.dropped_at < tt_clock_moment(tt_settings.clock) / 16)
        tt_self.drops_left = QUICK_DROPS;
    tt_self.dropped_at = now;
}

/* A thread that drops events in quick succession may drop the next few without coming here. */
static void drop(const tt_run_t *run, tt_ring_t *ring)
{
    count_drops(run, ring, 1);
    const uint64_t now = tt_clock_read(tt_settings.clock);
    if (!tt_settings.portable && tt_settings.on_full == TT_ON_FULL_DROP &&
        now - tt_self.dropped_at < tt_clock_moment(tt_settings.clock) / QUICK_DROPS / 16)
        tt_thread_allow_drops(QUICK_DROPS);
    tt_self.dropped_at = now;
}

void tt_emit(const tt_record_t *record)
{
    tt_run_t *const run = tt_this_run;
    tt_ring_t *ring = NULL;
    tt_thread_allow_drops(0);
    if (append(run, record, &ring) == APPENDED)
        return;
    if (tt_settings.on_full != TT_ON_FULL_BLOCK || !append_patiently(run, record, &ring))
        drop(run, ring);
}
