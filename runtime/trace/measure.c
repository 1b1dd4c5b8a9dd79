#include "runtime/trace/measure.h"

#include "runtime/counters/counters.h"
#include "runtime/trace/adapter.h"
#include "runtime/trace/grain.h"
#include "runtime/trace/names.h"
#include "runtime/trace/run.h"
#include "runtime/trace/say.h"
#include "runtime/trace/settings.h"
#include "runtime/trace/thread.h"
#include "runtime/trace/unwind.h"

#include <errno.h>

_Static_assert(TT_MAX_COUNTER_REQUESTS == TT_MAX_COUNTER_ENTRIES, "run.json has room for every request");

#define NARROW_COUNTERS ((TT_RECORD_NARROW - offsetof(tt_record_t, counters)) / sizeof(uint64_t))

#define CPU_TIME_INTERVAL_NS 100000

static const tt_counter_set_t *counter_set;
static _Atomic bool samples_cpu_time;

static void publish_note(uint32_t column, const char *note)
{
    __atomic_store_n(&tt_this_run->header->counters[column].note, tt_intern_text(note), __ATOMIC_RELEASE);
    tt_run_revise();
}

uint32_t tt_measure_setup(void)
{
    counter_set = tt_counters_setup(&(tt_counter_host_t){publish_note, tt_unwind_in_signal_handler, tt_say});
    tt_counter_set_t longer;
    const bool will_grow = &tt_wants_cpu_time_ && tt_counters_offer_cpu_time(&longer);
    return counter_set->columns + will_grow > NARROW_COUNTERS ? TT_RECORD_WIDE : TT_RECORD_NARROW;
}

static void publish_entries(const tt_counter_set_t *set, uint32_t first)
{
    for (uint32_t i = first; i < TT_MAX_COUNTER_ENTRIES; i++) {
        const tt_counter_info_t info = i < set->entries ? set->info[i] : (tt_counter_info_t){0};
        tt_this_run->header->counters[i] =
            (tt_counter_entry_t){tt_intern_text(info.name), tt_intern_text(info.method), tt_intern_text(info.note)};
    }
}

void tt_measure_describe(void)
{
    publish_entries(counter_set, 0);
    atomic_store(&tt_this_run->header->counter_columns, counter_set->columns);
}

void tt_measure_after_fork(void)
{
    tt_counters_after_fork();
}

bool tt_measure_has_counters(void)
{
    return counter_set->columns > samples_cpu_time;
}

uint64_t tt_measure_site(tt_name_t name, const void *address)
{
    uint64_t site = address && tt_settings.grain == TT_GRAIN_FUNCTION ? tt_grain_function(name) : 0;
    if (!site && tt_site_kind((uintptr_t)address) != TT_SITE_ADDRESS)
        site = (uintptr_t)address;
    else if (address && tt_settings.grain == TT_GRAIN_CALL_PATH)
        site = tt_grain_call_path(address);
    return site ? site : tt_site_of(address, &tt_self.sites);
}

/* The rare reads are kept for the events that bound a stretch of work. The critical path also cuts a unit where it
 * creates, wakes or depends on a VP. */
static bool bounds_work(uint32_t type)
{
    return type == TT_WORK_START || type == TT_WORK_END || type == TT_BEGIN || type == TT_END || type == TT_VP_CREATE ||
           type == TT_UNBLOCK || type == TT_DEPEND;
}

/* By the rate of the run's clock so far. Floating point would raise the program's flags, or trap. */
static uint64_t cpu_time_interval(uint64_t now)
{
    const tt_sync_t start = tt_this_run->header->identity.start;
    return (uint64_t)((unsigned __int128)(now - start.ticks) * CPU_TIME_INTERVAL_NS / (tt_host_ns() - start.ns + 1));
}

/* Also sets how long the fast path may go on. While a reading is owed, it is no time at all. */
static bool cpu_time_is_due(uint32_t type)
{
    if (!samples_cpu_time && !tt_this_run->lanes.fast_cpus && !tt_thread_pair)
        return false;
    const uint64_t now = tt_clock_read(tt_settings.clock);
    if (!samples_cpu_time) {
        tt_self.cpu_time_due = now + tt_clock_moment(tt_settings.clock); /* the column may yet be added */
        return false;
    }
    if (now <= tt_self.cpu_time_due || !bounds_work(type))
        return false;
    tt_self.cpu_time_due = now + cpu_time_interval(now);
    return true;
}

void tt_measure_event(tt_record_t *record)
{
    const bool with_cpu_time = cpu_time_is_due(tt_kind_type(record->kind));
    record->kind |= tt_counters_sample(with_cpu_time, record->counters) << TT_KIND_MEASURED_SHIFT;
}

/* The entry goes first, since the collector may fix the heading at any moment, with or without the new column. */
static void add_cpu_time(void)
{
    tt_counter_set_t longer;
    uint32_t columns = counter_set->columns;
    if (!tt_counters_offer_cpu_time(&longer) ||
        (longer.columns > NARROW_COUNTERS && tt_this_run->shape.record_bytes == TT_RECORD_NARROW))
        return;
    publish_entries(&longer, columns);
    if (atomic_compare_exchange_strong(&tt_this_run->header->counter_columns, &columns, longer.columns)) {
        tt_counters_add_cpu_time();
        samples_cpu_time = true;
        tt_self.cpu_time_due = 0;
    } else {
        publish_entries(counter_set, counter_set->columns);
    }
    tt_run_revise();
}

int tt_measure_cpu_time(void)
{
    static atomic_flag adding = ATOMIC_FLAG_INIT;
    TT_USES_RUN;
    if (!tt_run_ready())
        return 0;
    if (!atomic_flag_test_and_set(&adding)) {
        add_cpu_time();
        atomic_flag_clear(&adding);
    }
    return tt_counters_have_cpu_time();
}

static uint32_t thread_in_run(void)
{
    TT_USES_RUN;
    if (!tt_run_ready())
        return 0;
    const uint64_t gate = atomic_load_explicit(&tt_this_run->header->gate, memory_order_relaxed);
    if (gate != tt_self.gate)
        tt_thread_sync(gate);
    return tt_self.tid;
}

int tt_measure_read(tt_counters_t *counters)
{
    if (!counters)
        return EINVAL;
    tt_counters_update(counters, thread_in_run());
    return 0;
}
