/* The calls of trace.h, and the fast path. */
#include <ticktrail/trace.h>

#include "runtime/trace/adapter.h"
#include "runtime/trace/copies.h"
#include "runtime/trace/emit.h"
#include "runtime/trace/link.h"
#include "runtime/trace/measure.h"
#include "runtime/trace/names.h"
#include "runtime/trace/order.h"
#include "runtime/trace/run.h"
#include "runtime/trace/thread.h"

#include <errno.h>
#include <pthread.h>

#undef tt_begin
#undef tt_end
#undef tt_mark
#undef tt_value
#undef tt_event

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))

/* Until there is a run, every call must come in and start one. */
static const uint64_t open_gate = UINT32_MAX;
const uint64_t *tt_gate_ = &open_gate;

static void open_the_gate(void)
{
    __atomic_store_n(&tt_gate_, &open_gate, __ATOMIC_RELAXED);
}

static void follow_the_gate(const tt_copy_t *owner)
{
    const uint64_t *const gate = __atomic_load_n(&tt_gate_, __ATOMIC_RELAXED) == &open_gate ? owner->gate() : NULL;
    if (gate)
        __atomic_store_n(&tt_gate_, gate, __ATOMIC_RELEASE);
}

INLINE bool is_users(uint32_t type)
{
    return tt_type_is(type, TT_TRAIT_USER);
}

static void record(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site, uint64_t arg)
{
    TT_USES_RUN;
    if (!tt_run_ready())
        return;
    const uint64_t gate = atomic_load_explicit(&tt_this_run->header->gate, memory_order_relaxed);
    const bool is_lock = TT_LOCK_TYPES >> type & 1;
    if (gate != tt_self.gate || (is_lock && !(tt_self.recorded & TT_LOCK_TYPES) && tt_run_takes_locks()))
        tt_thread_sync(gate);
    if (tt_self.watcher && TT_WATCHED_TYPES >> type & 1 && !tt_self.watcher(type, name))
        tt_self.watcher = NULL;
    const tt_pair_t ids = is_users(type) && !vp ? tt_self.current : (tt_pair_t){vp, unit};
    if (type == TT_WORK_END)
        tt_thread_leave_is_deep() ? tt_thread_leave_deep() : tt_thread_leave_shallow();
    if (tt_self.recorded >> type & 1)
        tt_emit(&(tt_record_t){.tid = tt_self.tid,
                               .kind = tt_kind(type, name),
                               .vp = ids[0],
                               .unit = ids[1],
                               .arg = arg,
                               .site = site ? tt_measure_site(is_lock ? 0 : name, site) : 0});
    if (is_lock || type == TT_VP_CREATE)
        tt_run_ask_about_locks();
    if (type == TT_WORK_START)
        tt_thread_enter_is_deep() ? tt_thread_enter_deep(ids) : tt_thread_enter_shallow(ids);
}

/* Arguments wait in pairs, in vector registers, which leaves the fast path enough of the others to save none. */
static __attribute__((noinline)) void record_slowly(uint32_t kind, tt_pair_t ids, tt_pair_t arg_and_address)
{
    const int saved = errno;
    const tt_copy_t *const owner = tt_owner();
    if (tt_thread_is_dropping())
        tt_counter_fence();
    owner->event((tt_event_type_t)tt_kind_type(kind), ids[0], ids[1], tt_kind_name(kind),
                 (const void *)(uintptr_t)arg_and_address[1], arg_and_address[0]);
    follow_the_gate(owner);
    errno = saved;
}

INLINE bool is_shallow(uint32_t type)
{
    return !(type == TT_WORK_START && tt_thread_enter_is_deep()) && !(type == TT_WORK_END && tt_thread_leave_is_deep());
}

INLINE void follow_unit(uint32_t type, tt_pair_t ids)
{
    if (type == TT_WORK_START)
        tt_thread_enter_shallow(ids);
    else if (type == TT_WORK_END)
        tt_thread_leave_shallow();
}

/* With no collector, a full ring is how a program spends most of its life. A change of the gate is noticed when the
 * thread's allowance of such drops is renewed. A fork has wiped `ring_count`. */
INLINE bool drop_quickly(uint32_t count)
{
    const tt_run_t *const run = tt_this_run;
    const uint32_t left = tt_self.drops_left, cpu = tt_rseq_cpu(tt_self.rseq);
    if (UNLIKELY(!left || cpu + UINT64_C(1) >= __atomic_load_n(&run->shape.ring_count, __ATOMIC_ACQUIRE)))
        return false;
    tt_ring_t *const rings = __atomic_load_n(&run->lanes.rings, __ATOMIC_RELAXED);
    if (UNLIKELY(!rings)) /* a signal handler has forked just now */
        return false;
    tt_ring_t *const ring = &rings[cpu];
    if (UNLIKELY(
            tt_ring_has_room(ring, atomic_load_explicit(&ring->head, memory_order_relaxed), run->lanes.ring_bytes) ||
            !tt_rseq_count(tt_self.rseq, cpu, &ring->dropped, count)))
        return false;
    tt_self.drops_left = left - 1;
    if (UNLIKELY(left == 1))
        tt_renew_drops();
    return true;
}

INLINE bool drop_event(uint32_t type, tt_pair_t ids)
{
    const bool is_users_own = __builtin_constant_p(type) && is_users(type); /* every detail but `off` has those */
    if (UNLIKELY(!(is_users_own || tt_self.recorded >> type & 1) || !is_shallow(type)))
        return false;
    if (UNLIKELY(!drop_quickly(1)))
        return false;
    follow_unit(type, ids);
    return true;
}

static __attribute__((noinline, cold)) void look_for_collector(uint64_t now)
{
    TT_USES_RUN;
    const int saved = errno;
    if (atomic_load(&tt_this_run->live))
        tt_link_check(now);
    errno = saved;
}

/* Returns its ticks, or 0. The counters are read after the head, so that no handler's event can come between them and
 * their record. */
INLINE uint64_t append_counted(uint32_t kind, tt_pair_t ids, tt_pair_t payload, uint64_t due)
{
    const tt_run_t *const run = tt_this_run;
    const tt_group_t *const group = tt_thread_pair;
    const uint32_t cpu = tt_rseq_cpu(tt_self.rseq);
    if (UNLIKELY(!group || cpu >= __atomic_load_n(&run->lanes.counted_cpus, __ATOMIC_ACQUIRE)))
        return 0;
    tt_ring_t *const ring = &run->lanes.rings[cpu];
    const uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    uint64_t first = 0, second = 0;
    if (UNLIKELY(head >= atomic_load_explicit(&ring->limit, memory_order_acquire) || tt_ring_owes_gap(ring) ||
                 !tt_page_read(group->pages[0], tt_pmu_read, &first) ||
                 !tt_page_read(group->pages[1], tt_pmu_read, &second)))
        return 0;
    const uint64_t tid_and_kind = tt_self.tid | (uint64_t)(kind | TT_PAIR_COLUMNS << TT_KIND_MEASURED_SHIFT) << 32;
    const tt_pair_t record[TT_RECORD_PAIRS] = {{0, tid_and_kind}, ids, payload, {first, second}};
    char *const slot = run->lanes.slots + cpu * run->lanes.ring_bytes + (head & run->lanes.ring_mask);
    return tt_rseq_append_record(tt_self.rseq, cpu, &ring->head, head, slot, record, run->shape.record_bytes, due);
}

/* `type` is a constant in each copy of this, but for the scheduler's events that need no more than recording. */
INLINE void record_as_usual(uint32_t type, uint32_t kind, tt_pair_t given, tt_pair_t payload, bool has_site,
                            bool is_counted)
{
    const tt_pair_t ids = is_users(type) && !given[0] ? tt_self.current : given;
    const tt_run_t *const run = tt_this_run;
    const tt_header_t *const header = __atomic_load_n(&run->header, __ATOMIC_RELAXED); /* once: a fork wipes it */
    const tt_range_t *const module = __atomic_load_n(&tt_self.sites, __ATOMIC_RELAXED);
    if (UNLIKELY(!header) || UNLIKELY(atomic_load_explicit(&header->gate, memory_order_relaxed) != tt_self.gate) ||
        UNLIKELY(!is_shallow(type)) || UNLIKELY(has_site && !tt_range_holds(module, (const void *)payload[1]))) {
        record_slowly(kind, given, payload);
        return;
    }
    /* An instant never reads the CPU time, so one comparison serves it for the lease. */
    const bool is_instant = __builtin_constant_p(type) && (type == TT_MARK || type == TT_VALUE);
    const uint64_t *const due = is_instant ? (const uint64_t *)&header->lease : &tt_self.cpu_time_due;
    const tt_pair_t stored = payload + (tt_pair_t){0, has_site ? module->to_site : 0};
    const uint64_t ticks = is_counted ? append_counted(kind, ids, stored, __atomic_load_n(due, __ATOMIC_RELAXED))
                                      : tt_rseq_append(tt_self.rseq, &run->lanes, kind, tt_self.tid, ids, stored, due);
    if (UNLIKELY(!ticks)) {
        record_slowly(kind, given, payload);
        return;
    }
    follow_unit(type, ids);
    if (!is_instant && UNLIKELY(ticks > atomic_load_explicit(&header->lease, memory_order_relaxed)))
        look_for_collector(ticks);
}

/* These are apart, so that only events with counters save the registers that those need. */
static __attribute__((noinline)) void record_counted_instant(uint32_t kind, tt_pair_t payload)
{
    record_as_usual(TT_MARK, kind, (tt_pair_t){0}, payload, true, true);
}

static __attribute__((noinline)) void record_counted(uint32_t kind, tt_pair_t given, tt_pair_t payload)
{
    record_as_usual(tt_kind_type(kind), kind, given, payload, payload[1] != 0, true);
}

INLINE void record_quickly(uint32_t type, tt_pair_t given, tt_name_t name, const void *address, bool has_site,
                           uint64_t arg)
{
    const uint32_t kind = tt_kind(type, name);
    const tt_pair_t payload = {arg, (uintptr_t)address};
    if (__builtin_expect_with_probability((tt_self.quick >> type & 1) != 0, 1, 0.7))
        record_as_usual(type, kind, given, payload, has_site, false);
    else if (!(tt_self.counted >> type & 1))
        UNLIKELY(!drop_event(type, given)) ? record_slowly(kind, given, payload) : (void)0;
    else if (has_site && (type == TT_MARK || type == TT_VALUE) && !given[0])
        record_counted_instant(kind, payload);
    else
        record_counted(kind, given, payload);
}

INLINE void record_users(tt_event_type_t type, tt_name_t name, const void *site, uint64_t arg)
{
    record_quickly(type, (tt_pair_t){0}, name, site, true, arg);
}

void tt_begin(tt_name_t name, uint64_t arg)
{
    record_users(TT_BEGIN, name, __builtin_return_address(0), arg);
}

void tt_end(tt_name_t name, uint64_t arg)
{
    record_users(TT_END, name, __builtin_return_address(0), arg);
}

void tt_mark(tt_name_t name, uint64_t arg)
{
    record_users(TT_MARK, name, __builtin_return_address(0), arg);
}

void tt_value(tt_name_t name, uint64_t value)
{
    record_users(TT_VALUE, name, __builtin_return_address(0), value);
}

INLINE void record_any(uint32_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site, uint64_t arg)
{
    if (!tt_thread_is_dropping()) /* or else the slow path has a fence of its own, if it finds room */
        tt_order_event(type, vp, unit);
    if (site)
        record_quickly(type, (tt_pair_t){vp, unit}, name, site, true, arg);
    else
        record_quickly(type, (tt_pair_t){vp, unit}, name, NULL, false, arg);
}

void tt_event(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site, uint64_t arg)
{
    if (type == TT_WORK_START)
        record_any(TT_WORK_START, vp, unit, name, site, arg);
    else if (type == TT_WORK_END)
        record_any(TT_WORK_END, vp, unit, name, site, arg);
    else if ((uint32_t)type < TT_TYPE_LIMIT && tt_type_is(type, TT_TRAIT_PROGRAM))
        record_any(type, vp, unit, name, site, arg);
}

bool tt_drop_events_(uint32_t count)
{
    return drop_quickly(count);
}

void tt_end_skipping_(uint32_t skipped)
{
    TT_USES_RUN;
    const int saved = errno;
    if (!drop_quickly(skipped) && tt_run_ready())
        tt_count_drops(skipped);
    tt_thread_leave_is_deep() ? tt_thread_leave_deep() : tt_thread_leave_shallow();
    errno = saved;
}

static __attribute__((noinline)) bool start_unit(uint64_t vp, uint64_t unit, uint32_t skipped)
{
    if (UNLIKELY(skipped))
        tt_end_skipping_(skipped);
    record_any(TT_WORK_START, vp, unit, 0, NULL, 0);
    return tt_thread_is_dropping() && tt_self.recorded >> TT_WORK_START & 1 && !tt_self.watcher;
}

bool tt_start_unit_(uint64_t vp, uint64_t unit, uint32_t skipped)
{
    if (!skipped || UNLIKELY(tt_thread_leave_is_deep() || !drop_quickly(skipped + 1)))
        return start_unit(vp, unit, skipped);
    tt_self.current = (tt_pair_t){vp, unit};
    return true;
}

static tt_name_t intern(const char *text)
{
    TT_USES_RUN;
    return tt_run_ready() ? tt_intern_text(text) : 0;
}

tt_copy_t tt_this_copy __attribute__((used)) = {
    .size = sizeof(tt_copy_t),
    .gate = tt_run_gate,
    .name = intern,
    .event = record,
    .vp_new = tt_thread_new_vp,
    .annotate = tt_run_annotate,
    .record_cpu_time = tt_measure_cpu_time,
    .counters_read = tt_measure_read,
    .snapshot = tt_run_snapshot,
};

/* Calls the owner's function, keeping errno. */
#define FORWARD(type, call)                                                                                            \
    const int saved = errno;                                                                                           \
    const type result = tt_owner()->call;                                                                              \
    errno = saved;                                                                                                     \
    return result

tt_name_t tt_name(const char *text)
{
    FORWARD(tt_name_t, name(text));
}

int tt_annotate(const char *key, const char *value)
{
    FORWARD(int, annotate(key, value));
}

int tt_record_cpu_time(void)
{
    FORWARD(int, record_cpu_time());
}

int tt_counters_read(tt_counters_t *counters)
{
    FORWARD(int, counters_read(counters));
}

void tt_snapshot(const char *reason)
{
    const tt_name_t name = tt_name(reason && *reason ? reason : "tt_snapshot");
    record_users(TT_MARK, name, __builtin_return_address(0), 0);
    const int saved = errno;
    const tt_copy_t *const owner = tt_owner();
    if (owner->size > offsetof(tt_copy_t, snapshot))
        owner->snapshot(name);
    errno = saved;
}

uint64_t tt_vp_new(void)
{
    const uint64_t id = tt_thread_take_id(); /* only the owner's threads have any */
    return UNLIKELY(!id) ? tt_owner()->vp_new() : id;
}

/* Before the program's own constructors and after its destructors, where the linker lets us choose. */
static __attribute__((constructor(101))) void load(void)
{
    tt_adapter_note_load();
    tt_name(NULL);
    follow_the_gate(tt_owner());
    pthread_atfork(NULL, NULL, open_the_gate);
}

static __attribute__((destructor(101))) void unload(void)
{
    const int saved = errno;
    tt_run_exit();
    errno = saved;
}
