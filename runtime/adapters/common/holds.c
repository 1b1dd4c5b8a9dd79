#include "runtime/adapters/common/holds.h"

#include "runtime/locks/watch.h"

#include <string.h>

enum { MOST_HELD = 16 };

static watch_t watches[1 << HOLD_WATCH_BITS];

const void *_Atomic hold_watched[1 << HOLD_WATCH_BITS];
PER_THREAD struct hold_thread hold_thread;

static PER_THREAD struct hold {
    const void *lock, *site;
    bool is_shared;
} held[MOST_HELD];

static _Atomic bool has_watched;

static watch_t *watch_of(const void *lock)
{
    return &watches[host_hash((uintptr_t)lock, HOLD_WATCH_BITS)];
}

static void mark_gap(const void *lock)
{
    tt_event(TT_MARK, 0, TT_NO_UNIT, request_name(REQUEST(WATCH_GAP_MARK)), NULL, (uintptr_t)lock);
}

void hold_awaited(const void *lock)
{
    watch_t *const watch = watch_of(lock);
    if (!hold_is_watched(lock)) {
        has_watched = true;
        watch_begin_batch(watch);
        const void *const ousted = atomic_exchange(&hold_watched[watch - watches], lock);
        if (ousted && ousted != lock)
            mark_gap(ousted);
    }
    watch_note_wait(watch);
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
    watch_t *const watch = watch_of(lock);
    if (!watch_wants_hold(watch) || !can_record())
        return;
    tt_adapter_thread_.busy = true;
    struct hold hold;
    if (!is_shared)
        take(lock, &hold); /* one that another thread released */
    if (hold_thread.count == MOST_HELD && take(held[0].lock, &hold))
        mark_gap(hold.lock);
    hold = held[hold_thread.count++] = (struct hold){lock, tt_adapter_call_site_(caller), is_shared};
    record(TT_LOCK_ACQUIRE, &hold);
    if (!watch_spend(watch))
        mark_gap(lock);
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
    const bool was_awaited = hold_is_watched(lock) && watch_take_wait(watch_of(lock));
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
