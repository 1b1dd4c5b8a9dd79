/* The calls of trace.h, and the fast path. */
#include <ticktrail/trace.h>

#include "runtime/trace/copies.h"
#include "runtime/trace/emit.h"
#include "runtime/trace/link.h"
#include "runtime/trace/measure.h"
#include "runtime/trace/names.h"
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
#define PREFETCH_BYTES 1024 /* the slots were last in the collector's cache, if in any */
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
    return type >= TT_BEGIN;
}

static void record(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site, uint64_t arg)
{
    if (!tt_run_ready())
        return;
    const uint64_t gate = atomic_load_explicit(&tt_this_run->header->gate, memory_order_relaxed);
    if (gate != tt_self.gate)
        tt_thread_sync(gate);
    const tt_pair_t ids = is_users(type) && !vp ? tt_self.current : (tt_pair_t){vp, unit};
    if (type == TT_WORK_END)
        tt_thread_leave_is_deep() ? tt_thread_leave_deep() : tt_thread_leave_shallow();
    if (tt_self.recorded >> type & 1)
        tt_emit(&(tt_record_t){.tid = tt_self.tid,
                               .kind = tt_kind(type, name),
                               .vp = ids[0],
                               .unit = ids[1],
                               .arg = arg,
                               .site = tt_measure_site(name, site)});
    if (type == TT_WORK_START)
        tt_thread_enter_is_deep() ? tt_thread_enter_deep(ids) : tt_thread_enter_shallow(ids);
}

static __attribute__((noinline)) void record_slowly(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name,
                                                    const void *site, uint64_t arg)
{
    const int saved = errno;
    const tt_copy_t *const owner = tt_owner();
    owner->event(type, vp, unit, name, site, arg);
    follow_the_gate(owner);
    errno = saved;
}

static __attribute__((noinline, cold)) void look_for_collector(uint64_t now)
{
    const int saved = errno;
    tt_link_check(now);
    errno = saved;
}

/* Returns the event's ticks, or 0 if it is anything but the usual case. */
INLINE uint64_t append_quickly(const tt_run_t *run, uint32_t type, tt_pair_t ids, tt_name_t name, const void *address,
                               bool may_lack_site, uint64_t arg)
{
    struct rseq *const area = tt_self.rseq;
    const uint32_t cpu = tt_rseq_cpu(area);
    if (UNLIKELY(cpu >= __atomic_load_n(&run->fast_cpus, __ATOMIC_ACQUIRE)) ||
        UNLIKELY(atomic_load_explicit(&run->header->gate, memory_order_relaxed) != tt_self.gate) ||
        UNLIKELY(!(tt_self.recorded >> type & 1)))
        return 0;
    uint64_t site = 0;
    if (!may_lack_site || address) {
        const tt_range_t *const module = __atomic_load_n(&tt_self.sites, __ATOMIC_RELAXED);
        if (UNLIKELY(!tt_range_holds(module, address)))
            return 0;
        site = (uintptr_t)address + module->to_site;
    }
    tt_ring_t *const ring = &run->rings[cpu];
    const uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    if (UNLIKELY(!tt_ring_has_room(ring, head, run->half_ring)) &&
        !(tt_ring_has_room(ring, head, 2 * run->half_ring) && tt_ring_reader_knows(ring)))
        return 0;
    if (UNLIKELY(tt_ring_owes_gap(ring)))
        return 0;
    char *const slot = run->slots + ((uint64_t)cpu << run->ring_shift) + (head & run->ring_mask);
    tt_prefetch_to_write(slot + PREFETCH_BYTES);
    const uint64_t who = (uint64_t)tt_kind(type, name) << 32 | tt_self.tid;
    return tt_rseq_append(area, cpu, &ring->head, head, slot, who, ids, (tt_pair_t){arg, site});
}

INLINE void keep_in_touch(const tt_run_t *run, uint64_t ticks)
{
    if (UNLIKELY(ticks > atomic_load_explicit(&run->header->lease, memory_order_relaxed)))
        look_for_collector(ticks);
}

INLINE void record_users(tt_event_type_t type, tt_name_t name, const void *site, uint64_t arg)
{
    const tt_run_t *const run = tt_this_run;
    const uint64_t ticks = append_quickly(run, type, tt_self.current, name, site, false, arg);
    if (UNLIKELY(!ticks))
        record_slowly(type, 0, 0, name, site, arg);
    else
        keep_in_touch(run, ticks);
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

void tt_event(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site, uint64_t arg)
{
    if (UNLIKELY((uint32_t)type - 1 >= TT_VALUE))
        return;
    const tt_run_t *const run = tt_this_run;
    const tt_pair_t ids = {vp, unit};
    const bool is_unusual = (is_users(type) && !vp) || (type == TT_WORK_START && tt_thread_enter_is_deep()) ||
                            (type == TT_WORK_END && tt_thread_leave_is_deep());
    const uint64_t ticks = UNLIKELY(is_unusual) ? 0 : append_quickly(run, type, ids, name, site, true, arg);
    if (UNLIKELY(!ticks)) {
        record_slowly(type, vp, unit, name, site, arg);
        return;
    }
    if (type == TT_WORK_START)
        tt_thread_enter_shallow(ids);
    else if (type == TT_WORK_END)
        tt_thread_leave_shallow();
    keep_in_touch(run, ticks);
}

static tt_name_t intern(const char *text)
{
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

uint64_t tt_vp_new(void)
{
    return tt_owner()->vp_new();
}

/* Before the program's own constructors and after its destructors, where the linker lets us choose. */
static __attribute__((constructor(101))) void load(void)
{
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
