#include "runtime/trace/adapter.h"

#include "runtime/counters/counters.h"
#include "runtime/trace/copies.h"
#include "runtime/trace/emit.h"
#include "runtime/trace/grain.h"
#include "runtime/trace/measure.h"
#include "runtime/trace/run.h"
#include "runtime/trace/thread.h"

#include <errno.h>

static tt_instant_t loaded;

static bool is_recording(tt_event_type_t type)
{
    return tt_owner() == &tt_this_copy && atomic_load_explicit(&tt_this_run->live, memory_order_acquire) &&
           tt_wanted(type);
}

static const void *own_path(const void *entry, const void *caller)
{
    TT_USES_RUN;
    const int saved = errno;
    const uint64_t path = is_recording(TT_BLOCK) ? tt_grain_own_path(entry, caller) : 0;
    errno = saved;
    return path ? (const void *)path : entry ? entry : caller;
}

const void *tt_adapter_call_site_(const void *caller)
{
    return own_path(NULL, caller);
}

const void *tt_adapter_entry_site_(const void *entry, const void *caller)
{
    return own_path(entry, caller);
}

const void *tt_adapter_data_site_(const void *object)
{
    TT_USES_RUN;
    const int saved = errno;
    const uint64_t site = is_recording(TT_BLOCK) ? tt_site_of(object, &tt_self.sites) : 0;
    errno = saved;
    return tt_site_kind(site) == TT_SITE_MODULE ? (const void *)site : NULL;
}

void tt_adapter_end_unit_(uint32_t tid, uint64_t vp, uint64_t unit, tt_name_t name, uint64_t cpu_ns)
{
    if (!is_recording(TT_BLOCK))
        return;
    const int saved = errno;
    tt_record_t record = {.tid = tid, .kind = tt_kind(TT_WORK_END, name), .vp = vp, .unit = unit};
    record.kind |= tt_counters_put_cpu_time(cpu_ns, record.counters) << TT_KIND_MEASURED_SHIFT;
    tt_emit(&record);
    errno = saved;
}

tt_whereabouts_t tt_adapter_watch_units_(tt_watcher_t *watcher)
{
    tt_self.watcher = watcher;
    tt_self.quick &= ~TT_WATCHED_TYPES;
    tt_self.counted &= ~TT_WATCHED_TYPES;
    return (tt_whereabouts_t){tt_self.current[0], tt_self.current[1], tt_self.tid};
}

void tt_adapter_event_of_(const tt_whereabouts_t *thread, tt_event_type_t type, tt_name_t name, const void *site,
                          uint64_t arg)
{
    if (!is_recording(type))
        return;
    const int saved = errno;
    tt_emit(&(tt_record_t){.tid = thread->tid,
                           .kind = tt_kind(type, name),
                           .vp = thread->vp,
                           .unit = thread->unit,
                           .arg = arg,
                           .site = tt_measure_site(name, site)});
    errno = saved;
}

void tt_adapter_exit_(void)
{
    const int saved = errno;
    tt_run_exit();
    errno = saved;
}

tt_instant_t tt_adapter_load_time_(void)
{
    return loaded;
}

void tt_adapter_note_load(void)
{
    if (&tt_wants_cpu_time_)
        loaded = (tt_instant_t){tt_posix_ns(CLOCK_MONOTONIC), tt_posix_ns(CLOCK_THREAD_CPUTIME_ID)};
}
