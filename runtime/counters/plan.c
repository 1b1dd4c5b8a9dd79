#include "runtime/counters/plan.h"

#include "shm/clock.h"

#include <glob.h>
#include <sys/prctl.h>

/* A read that a hypervisor traps takes a microsecond or more; one that it does not, some tens of nanoseconds. */
#define CHEAP_READ_NS 200
#define READS_IN_A_SLICE 8
#define DEFAULT_SLICES 4

const char *const tt_default_counters[] = {"cycles", "instructions"};

static tt_trouble_t last_trouble;

static void remember_trouble(uint32_t columns, tt_trouble_t trouble)
{
    (void)columns;
    last_trouble = trouble;
}

bool tt_calls_are_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

/* Where cores differ, each kind has a PMU with a list of its CPUs. */
static bool has_mixed_cores(void)
{
    static size_t kinds;
    if (!kinds) {
        glob_t lists = {0};
        kinds = glob("/sys/bus/event_source/devices/*/cpus", GLOB_NOSORT, NULL, &lists) == 0 ? lists.gl_pathc : 1;
        globfree(&lists);
    }
    return kinds > 1;
}

/* Why a read from user space must not even be tried. */
static tt_trouble_t danger_of_trap(void)
{
    if (tt_pmu_under_valgrind())
        return TT_TROUBLE_VALGRIND;
    return TT_PMU_TRAPS_ON_OTHER_CORES && has_mixed_cores() ? TT_TROUBLE_MIXED_CORES : TT_NO_TROUBLE;
}

static bool must_advance(const tt_counter_t *counter)
{
    return counter->kind == TT_KIND_HARDWARE && counter->type == PERF_TYPE_HARDWARE &&
           counter->config <= PERF_COUNT_HW_INSTRUCTIONS && (counter->modes & TT_USER_MODE);
}

static uint64_t fastest_read(tt_reader_t *reader, uint32_t slices)
{
    uint64_t values[TT_MAX_COUNTERS], fastest = UINT64_MAX;
    while (slices--) {
        const uint64_t start = tt_posix_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < READS_IN_A_SLICE; i++)
            tt_reader_read(reader, values, remember_trouble);
        const uint64_t took = tt_posix_ns(CLOCK_MONOTONIC) - start;
        fastest = took < fastest ? took : fastest;
    }
    return fastest / READS_IN_A_SLICE;
}

tt_trial_t tt_plan_try(const tt_plan_t *plan, uint32_t slices)
{
    tt_reader_t reader;
    uint64_t values[TT_MAX_COUNTERS] = {0};
    last_trouble = TT_NO_TROUBLE;
    tt_reader_open(&reader, plan, remember_trouble);
    const uint64_t cost_ns = fastest_read(&reader, slices);
    tt_reader_read(&reader, values, remember_trouble);
    tt_reader_close(&reader, TT_CLOSED_BY_OWNER);
    const uint32_t newest = plan->count - 1;
    const bool stuck = !last_trouble && must_advance(&plan->counters[newest]) && !values[newest];
    return (tt_trial_t){stuck ? TT_TROUBLE_STUCK : last_trouble, cost_ns};
}

static tt_plan_t extended(const tt_plan_t *plan, const tt_counter_t *counter, tt_method_t method)
{
    tt_plan_t longer = *plan;
    longer.columns[method] |= 1u << longer.count;
    longer.counters[longer.count++] = *counter;
    return longer;
}

static tt_trouble_t try_alone(const tt_counter_t *counter, tt_method_t method)
{
    const tt_plan_t plan = extended(&(tt_plan_t){0}, counter, method);
    return tt_plan_try(&plan, 0).trouble;
}

static const tt_counter_t user_cycles = {
    .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .modes = TT_USER_MODE};

/* PAPI gives no causes, so ask the kernel about the nearest thing that it knows. */
static tt_trouble_t try_by_read(const tt_counter_t *counter)
{
    tt_counter_t known = counter->kind == TT_KIND_PRESET ? user_cycles : *counter;
    known.modes = counter->modes;
    const tt_trouble_t trouble = try_alone(&known, TT_METHOD_READ);
    if (trouble == TT_TROUBLE_NO_SUCH_EVENT && tt_counter_is_hardware(counter) &&
        try_alone(&user_cycles, TT_METHOD_READ) == TT_TROUBLE_NO_SUCH_EVENT)
        return TT_TROUBLE_NO_PMU;
    return trouble == TT_TROUBLE_DENIED && tt_calls_are_filtered() ? TT_TROUBLE_FILTERED : trouble;
}

static tt_trouble_t settle_modes(tt_counter_t *counter, tt_method_t method, const char **caveat)
{
    const bool suffixed = counter->modes != 0;
    if (counter->kind == TT_KIND_CLOCK && suffixed)
        return TT_TROUBLE_NO_MODES;
    if (counter->kind == TT_KIND_SCHEDULER && counter->modes == TT_USER_MODE)
        return TT_TROUBLE_KERNEL_ONLY;
    if (!suffixed) {
        /* A clock counts both modes whatever it is asked, and user mode needs the least privilege. */
        const bool user_alone =
            tt_counter_is_hardware(counter) ? method != TT_METHOD_PAPI : counter->kind == TT_KIND_CLOCK;
        counter->modes = user_alone ? TT_USER_MODE : TT_BOTH_MODES;
    }
    const tt_trouble_t trouble = try_by_read(counter);
    if (trouble != TT_TROUBLE_KERNEL_DENIED)
        return trouble;

    tt_counter_t narrower = *counter;
    narrower.modes = TT_USER_MODE;
    const tt_trouble_t in_user_mode = try_by_read(&narrower);
    if (in_user_mode || suffixed || counter->kind == TT_KIND_SCHEDULER)
        return in_user_mode ? in_user_mode : trouble;
    *counter = narrower;
    *caveat = "user mode only, since perf_event_paranoid is above 1";
    return TT_NO_TROUBLE;
}

/* For a counter that `read` can give. */
static tt_trouble_t try_from_user_space(const tt_counter_t *counter)
{
    const tt_trouble_t danger = danger_of_trap();
    if (danger)
        return danger;
    const tt_trouble_t trouble = try_alone(counter, TT_METHOD_USER);
    return trouble == TT_TROUBLE_INTERRUPTED || trouble == TT_TROUBLE_NO_SUCH_EVENT ? TT_TROUBLE_NO_USER_ACCESS
                                                                                    : trouble;
}

static tt_trouble_t settle_method(const tt_counter_t *counter, tt_method_t *method)
{
    if (!tt_counter_is_hardware(counter))
        *method = TT_METHOD_READ;
    switch (*method) {
    case TT_METHOD_AUTO:
        *method = try_from_user_space(counter) ? TT_METHOD_READ : TT_METHOD_USER;
        return TT_NO_TROUBLE;
    case TT_METHOD_USER:
        return try_from_user_space(counter);
    case TT_METHOD_PAPI:
        if (tt_pmu_under_valgrind())
            return TT_TROUBLE_VALGRIND;
        return tt_papi_load(has_mixed_cores()) ? TT_TROUBLE_NO_PAPI : try_alone(counter, TT_METHOD_PAPI);
    default:
        return TT_NO_TROUBLE;
    }
}

tt_trouble_t tt_plan_add(tt_plan_t *plan, const tt_counter_t *counter, tt_method_t method, const char **caveat)
{
    if (plan->count == TT_MAX_COUNTERS)
        return TT_TROUBLE_TOO_MANY;
    if (counter->kind == TT_KIND_PRESET && method != TT_METHOD_PAPI)
        return TT_TROUBLE_NEEDS_PAPI;
    tt_counter_t settled = *counter;
    tt_trouble_t trouble = settle_modes(&settled, method, caveat);
    if (!trouble)
        trouble = settle_method(&settled, &method);
    if (trouble)
        return trouble;
    const tt_plan_t longer = extended(plan, &settled, method);
    if (plan->count && tt_plan_try(&longer, 0).trouble)
        return TT_TROUBLE_DOES_NOT_FIT;
    *plan = longer;
    return TT_NO_TROUBLE;
}

tt_trouble_t tt_plan_add_default(tt_plan_t *plan, const tt_counter_t *counter, tt_method_t method, const char **caveat)
{
    if (method != TT_METHOD_AUTO)
        return tt_plan_add(plan, counter, method, caveat);
    if (tt_calls_are_filtered())
        return TT_TROUBLE_FILTERED;
    /* Every traced program comes this way, so causes are looked for only after a failure. */
    tt_counter_t in_user_mode = *counter;
    in_user_mode.modes = TT_USER_MODE;
    tt_plan_t longer = extended(plan, &in_user_mode, TT_METHOD_USER);
    const tt_trouble_t danger = danger_of_trap();
    const tt_trial_t trial = danger ? (tt_trial_t){.trouble = danger} : tt_plan_try(&longer, DEFAULT_SLICES);
    if (trial.trouble) {
        longer = *plan;
        const tt_trouble_t cause = tt_plan_add(&longer, counter, TT_METHOD_USER, caveat);
        return cause ? cause : trial.trouble;
    }
    if (trial.cost_ns > CHEAP_READ_NS * longer.count)
        return TT_TROUBLE_SLOW;
    *plan = longer;
    return TT_NO_TROUBLE;
}

tt_method_t tt_plan_method(const tt_plan_t *plan, uint32_t column)
{
    tt_method_t method = 0;
    while (method < TT_METHOD_COUNT && !(plan->columns[method] >> column & 1))
        method++;
    return method;
}
