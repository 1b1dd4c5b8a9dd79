#include "runtime/adapters/common/holds.h"

#include <string.h>

/* A hold takes 0.15 to 0.5 us to record, so one in 10 us is a few percent of one thread. */
enum { BATCH_HOLDS = 1024, BATCH_NS = BATCH_HOLDS * 10000, REST_NS = 5 * BATCH_NS, MOST_HELD = 16 };

/* The holder updates it, so readers can race; that only shifts a batch's end. */
static struct watch {
    _Atomic uint64_t batch_began_ns;
    _Atomic int32_t left; /* holds in this batch; none while the lock is hot */
    _Atomic bool awaited; /* since the last release */
} watches[1 << HOLD_WATCH_BITS];

const void *_Atomic hold_watched[1 << HOLD_WATCH_BITS];
PER_THREAD struct hold_thread hold_thread;

static PER_THREAD struct hold {
    const void *lock, *site;
    bool is_shared;
} held[MOST_HELD];

static _Atomic bool has_watched;

static struct watch *watch_of(const void *lock)
{
    return &watches[host_hash((uintptr_t)lock, HOLD_WATCH_BITS)];
}

static void begin_batch(struct watch *watch, uint64_t now_ns)
{
    atomic_store_explicit(&watch->batch_began_ns, now_ns, memory_order_relaxed);
    atomic_store_explicit(&watch->left, BATCH_HOLDS, memory_order_relaxed);
}

/* Tells the reader that from here on some of this lock's holds are missing. */
static void mark_gap(const void *lock)
{
    tt_event(TT_MARK, 0, TT_NO_UNIT, request_name(REQUEST("adapter.holds_skipped")), NULL, (uintptr_t)lock);
}

void hold_awaited(const void *lock)
{
    struct watch *const watch = watch_of(lock);
    if (!hold_is_watched(lock)) {
        has_watched = true;
        begin_batch(watch, host_now_ns());
        const void *const ousted = atomic_exchange(&hold_watched[watch - watches], lock);
        if (ousted && ousted != lock)
            mark_gap(ousted);
    } else if (watch->left <= 0) {
        const uint64_t now_ns = host_now_ns();
        if (now_ns - watch->batch_began_ns >= REST_NS)
            begin_batch(watch, now_ns);
    }
    watch->awaited = true;
}

static void spend(struct watch *watch, const void *lock, int32_t left)
{
    atomic_store_explicit(&watch->left, left - 1, memory_order_relaxed);
    if (left > 1)
        return;
    const uint64_t now_ns = host_now_ns();
    if (now_ns - watch->batch_began_ns >= BATCH_NS)
        begin_batch(watch, now_ns);
    else
        mark_gap(lock);
}

static void record(tt_event_type_t type, const struct hold *hold)
{
    const struct vp *const vp = tt_adapter_thread_.running;
    if (vp && !vp->closed)
        tt_event(type, vp->id, vp->unit, hold->is_shared ? request_name(REQUEST("shared")) : 0, hold->site,
                 (uintptr_t)hold->lock);
}

/* Removes this thread's latest recorded hold of the lock. */
static bool take(const void *lock, struct hold *hold)
{
    for (unsigned i = hold_thread.count; i-- > 0;) {
        if (held[i].lock == lock) {
            *hold = held[i];
            memmove(&held[i], &held[i + 1], (--hold_thread.count - i) * sizeof *held);
            return true;
        }
    }
    return false;
}

static bool can_record(void)
{
    return !tt_adapter_thread_.busy && tt_adapter_thread_.running && tt_wanted(TT_LOCK_ACQUIRE);
}

void hold_record_acquire(const void *lock, const void *caller, bool is_shared)
{
    struct watch *const watch = watch_of(lock);
    const int32_t left = atomic_load_explicit(&watch->left, memory_order_relaxed);
    if (left <= 0 || !can_record())
        return;
    tt_adapter_thread_.busy = true;
    struct hold hold;
    if (!is_shared)
        take(lock, &hold); /* one that another thread released */
    if (hold_thread.count == MOST_HELD && take(held[0].lock, &hold))
        mark_gap(hold.lock);
    hold = held[hold_thread.count++] = (struct hold){lock, tt_adapter_call_site_(caller), is_shared};
    record(TT_LOCK_ACQUIRE, &hold);
    spend(watch, lock, left);
    tt_adapter_thread_.busy = false;
}

/* A library's code that took the lock says nothing, and its call path is gone. The release's is the nearest thing. */
static struct hold recall(const void *lock, const void *caller)
{
    const struct hold_hint hint = *hold_hint_of(lock);
    const bool is_known = hint.lock == lock, is_shared = is_known && (intptr_t)hint.site < 0;
    const void *const released_at = tt_adapter_call_site_(caller);
    const void *const taken_at = is_shared ? (const void *)~(uintptr_t)hint.site : hint.site;
    return (struct hold){lock, is_known && released_at == caller ? taken_at : released_at, is_shared};
}

void hold_record_release(const void *lock, const void *caller)
{
    if (tt_adapter_thread_.busy)
        return;
    struct watch *const watch = watch_of(lock);
    const bool was_awaited = hold_is_watched(lock) && atomic_load_explicit(&watch->awaited, memory_order_relaxed);
    if (was_awaited)
        atomic_store_explicit(&watch->awaited, false, memory_order_relaxed);
    struct hold hold;
    const bool was_recorded = take(lock, &hold);
    if ((!was_recorded && !was_awaited) || !can_record())
        return;
    tt_adapter_thread_.busy = true;
    if (!was_recorded)
        hold = recall(lock, caller);
    record(TT_LOCK_RELEASE, &hold);
    tt_adapter_thread_.busy = false;
}

void hold_forget_parent(void)
{
    if (atomic_exchange(&has_watched, false))
        memset(hold_watched, 0, sizeof hold_watched);
    hold_thread.count = 0;
}
