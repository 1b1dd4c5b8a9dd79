#include "runtime/counters/hybrid.h"

#include "base/parse.h"
#include "base/sysfile.h"

/* The groups start one after another, so their times agree only so far. */
#define MOST_UNCOUNTED_NS 1000000

static uint32_t pmu_types[TT_MAX_CORE_KINDS], kind_count;

uint32_t tt_hybrid_kinds(void)
{
    static const char *const files[TT_MAX_CORE_KINDS] = {"/sys/bus/event_source/devices/cpu_atom/type",
                                                         "/sys/bus/event_source/devices/cpu_core/type",
                                                         "/sys/bus/event_source/devices/cpu_lowpower/type"};
    static bool has_looked;
    if (has_looked)
        return kind_count;
    has_looked = true;
    for (size_t i = 0; i < TT_MAX_CORE_KINDS; i++) {
        char text[32];
        uint64_t type = 0;
        if (tt_read_sysfile(files[i], text, sizeof text) && tt_parse_count(text, &type))
            pmu_types[kind_count++] = (uint32_t)type;
    }
    return kind_count;
}

/* A raw code goes to the PMU as it is; a generic event names the PMU in the upper half of its code. */
static tt_counter_t on_pmu(tt_counter_t counter, uint32_t pmu_type)
{
    if (counter.type == PERF_TYPE_RAW)
        counter.type = pmu_type;
    else
        counter.config |= (uint64_t)pmu_type << 32;
    return counter;
}

tt_trouble_t tt_hybrid_open(tt_hybrid_t *hybrid, const tt_counter_t *counters, uint32_t columns,
                            tt_group_access_t access)
{
    *hybrid = (tt_hybrid_t){.columns = columns};
    tt_trouble_t trouble = TT_NO_TROUBLE;
    for (uint32_t kind = 0; columns && kind < kind_count && !trouble; kind++) {
        tt_counter_t own[TT_MAX_COUNTERS];
        for (uint32_t column = 0; column < TT_MAX_COUNTERS; column++)
            own[column] = on_pmu(counters[column], pmu_types[kind]);
        trouble = tt_group_open(&hybrid->kinds[kind], own, columns, access);
    }
    for (uint32_t kind = 0; trouble && kind < kind_count; kind++)
        tt_group_close(&hybrid->kinds[kind]);
    return trouble;
}

static bool covers(tt_times_t times)
{
    return times.enabled_ns <= times.running_ns + MOST_UNCOUNTED_NS;
}

tt_trouble_t tt_hybrid_read(const tt_hybrid_t *hybrid, uint64_t *values)
{
    uint64_t sums[TT_MAX_COUNTERS] = {0};
    tt_times_t whole = {0};
    for (uint32_t kind = 0; kind < kind_count; kind++) {
        uint64_t own[TT_MAX_COUNTERS] = {0};
        tt_times_t times;
        const tt_trouble_t trouble = tt_group_read_part(&hybrid->kinds[kind], own, &times);
        if (trouble)
            return trouble;
        /* The first, which the later groups' running times can only have overtaken. */
        whole = (tt_times_t){kind ? whole.enabled_ns : times.enabled_ns, whole.running_ns + times.running_ns};
        for (uint32_t column = 0; column < TT_MAX_COUNTERS; column++)
            sums[column] += own[column];
    }
    for (uint32_t left = hybrid->columns; left; left &= left - 1)
        values[__builtin_ctz(left)] = sums[__builtin_ctz(left)];
    return covers(whole) ? TT_NO_TROUBLE : TT_TROUBLE_INTERRUPTED;
}

static uint32_t sum_of_locks(const tt_hybrid_t *hybrid, int column)
{
    uint32_t sum = 0;
    atomic_signal_fence(memory_order_seq_cst);
    for (uint32_t kind = 0; kind < kind_count; kind++)
        sum += hybrid->kinds[kind].pages[column]->lock;
    atomic_signal_fence(memory_order_seq_cst);
    return sum;
}

/* As page.h. Only this core's counter is in a register; the others' pages hold their whole counts. */
static bool read_column(const tt_hybrid_t *hybrid, int column, uint64_t *total)
{
    uint32_t locks;
    bool is_counting;
    tt_times_t times;
    do {
        locks = sum_of_locks(hybrid, column);
        *total = 0;
        is_counting = false;
        times = (tt_times_t){0};
        for (uint32_t kind = 0; kind < kind_count; kind++) {
            tt_page_t *const page = hybrid->kinds[kind].pages[column];
            const uint32_t index = page->index;
            *total += (uint64_t)page->offset;
            times.running_ns += page->time_running;
            if (index && page->cap_user_rdpmc && tt_pmu_is_common(index - 1)) {
                *total += tt_sign_extend(tt_pmu_read(index - 1), page->pmc_width);
                times.enabled_ns = page->time_enabled;
                is_counting = true;
            }
        }
    } while (sum_of_locks(hybrid, column) != locks);
    return is_counting && covers(times);
}

tt_trouble_t tt_hybrid_read_pages(const tt_hybrid_t *hybrid, uint64_t *values)
{
    for (uint32_t left = hybrid->columns; left; left &= left - 1)
        if (!read_column(hybrid, __builtin_ctz(left), &values[__builtin_ctz(left)]))
            return TT_TROUBLE_INTERRUPTED;
    return TT_NO_TROUBLE;
}
