#include "runtime/counters/counters.h"

#include "base/parse.h"
#include "runtime/counters/plan.h"
#include "runtime/counters/threads.h"
#include "shm/clock.h"

#include <stdlib.h>
#include <string.h>

static tt_counter_host_t host;
static tt_plan_t plan;
static tt_counter_set_t set;
static bool is_default;           /* TICKTRAIL_COUNTERS is `auto` */
static bool is_unasked;           /* and so is the method: nobody expects a counter, so none is worth a message */
static _Atomic bool has_cpu_time; /* in the column after the plan's */
static _Atomic uint32_t failed_columns;

static struct {
    uint32_t count;
    char names[TT_MAX_COUNTER_REQUESTS][TT_COUNTER_NAME_SIZE];
} refused;

static void on_trouble(uint32_t columns, tt_trouble_t trouble)
{
    char note[256] = "missing for some threads: ";
    strncat(note, tt_trouble_text(trouble), sizeof note - strlen(note) - 1);
    for (uint32_t left = columns & ~atomic_fetch_or(&failed_columns, columns); left; left &= left - 1) {
        const uint32_t column = (uint32_t)__builtin_ctz(left);
        host.counter_failed(column, note);
        if (!is_unasked)
            host.say(set.info[column].name, " is ", note, NULL);
    }
}

static void add_column(tt_counter_set_t *to, tt_counter_info_t info)
{
    if (to->entries == TT_MAX_COUNTER_REQUESTS)
        to->entries--;
    memmove(&to->info[to->columns + 1], &to->info[to->columns], (to->entries - to->columns) * sizeof info);
    to->info[to->columns++] = info;
    to->entries++;
}

static void refuse(const char *name, tt_trouble_t trouble)
{
    if (!is_unasked)
        host.say("cannot count ", name, ": ", tt_trouble_text(trouble), NULL);
    if (set.entries == TT_MAX_COUNTER_REQUESTS)
        return;
    char *const copy = refused.names[refused.count++];
    memcpy(copy, name, strnlen(name, TT_COUNTER_NAME_SIZE - 1));
    set.info[set.entries++] = (tt_counter_info_t){.name = copy, .note = tt_trouble_text(trouble)};
}

static bool is_listed(const char *name)
{
    for (uint32_t i = 0; i < set.entries; i++)
        if (strcmp(set.info[i].name, name) == 0)
            return true;
    return false;
}

/* False for an unknown name. */
static bool request(const char *name, tt_method_t method)
{
    tt_counter_t counter;
    if (!tt_counter_parse(name, &counter)) {
        refuse(name, TT_TROUBLE_UNKNOWN_NAME);
        return false;
    }
    if (is_listed(counter.name))
        return true;
    const char *caveat = NULL;
    const uint32_t column = plan.count;
    const tt_trouble_t trouble = (is_default ? tt_plan_add_default : tt_plan_add)(&plan, &counter, method, &caveat);
    const char *const method_name = tt_method_names[tt_plan_method(&plan, column)];
    if (trouble)
        refuse(counter.name, trouble);
    else
        add_column(&set, (tt_counter_info_t){plan.counters[column].name, method_name, caveat});
    return true;
}

static tt_method_t chosen_method(void)
{
    const char *const text = secure_getenv("TICKTRAIL_COUNTER_METHOD");
    if (!text || !*text)
        return TT_METHOD_AUTO;
    const int method = tt_parse_choice(text, tt_method_names, TT_METHOD_AUTO + 1);
    if (method >= 0)
        return (tt_method_t)method;
    host.say("TICKTRAIL_COUNTER_METHOD takes auto, user, read or papi; using auto", NULL);
    return TT_METHOD_AUTO;
}

/* False if TICKTRAIL_COUNTERS asks for the default, or for nothing that we know. */
static bool request_named(tt_method_t method)
{
    const char *const text = secure_getenv("TICKTRAIL_COUNTERS");
    char list[512], *rest = NULL;
    if (!tt_parse_squeeze(text ? text : "", list, sizeof list)) {
        host.say("TICKTRAIL_COUNTERS is too long: it takes auto, none, or up to four counters; using auto", NULL);
        return false;
    }
    if (strcmp(list, "auto") == 0)
        return false;
    if (strcmp(list, "none") == 0)
        return true;
    bool any_known = false;
    for (const char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        any_known |= request(name, method);
    return any_known;
}

const tt_counter_set_t *tt_counters_setup(const tt_counter_host_t *new_host)
{
    host = *new_host;
    const tt_method_t method = chosen_method();
    is_default = !request_named(method);
    is_unasked = is_default && method == TT_METHOD_AUTO;
    for (size_t i = 0; is_default && i < TT_DEFAULT_COUNTERS; i++)
        request(tt_default_counters[i], method);
    if (plan.count)
        tt_threads_start(&(tt_thread_policy_t){&plan, on_trouble, host.in_signal_handler, is_unasked});
    return &set;
}

static bool has_column(const char *name)
{
    for (uint32_t column = 0; column < set.columns; column++)
        if (strcmp(set.info[column].name, name) == 0)
            return true;
    return false;
}

static const tt_counter_info_t cpu_time = {"task-clock", "sampled", "read at most once in 100 us on a thread"};

bool tt_counters_offer_cpu_time(tt_counter_set_t *longer)
{
    *longer = set;
    add_column(longer, cpu_time);
    return is_default && !has_cpu_time;
}

void tt_counters_add_cpu_time(void)
{
    add_column(&set, cpu_time);
    has_cpu_time = true;
}

bool tt_counters_have_cpu_time(void)
{
    return has_column(cpu_time.name);
}

uint32_t tt_counters_put_cpu_time(uint64_t ns, uint64_t values[TT_MAX_COUNTERS])
{
    if (!has_cpu_time || !ns)
        return 0;
    values[plan.count] = ns;
    return 1u << plan.count;
}

static uint32_t read_cpu_time(uint64_t *values)
{
    return tt_counters_put_cpu_time(tt_posix_ns(CLOCK_THREAD_CPUTIME_ID), values);
}

uint32_t tt_counters_sample(bool with_cpu_time, uint64_t values[TT_MAX_COUNTERS])
{
    return (plan.count ? tt_thread_read(values) : 0) | (with_cpu_time && has_cpu_time ? read_cpu_time(values) : 0);
}

void tt_counters_update(tt_counters_t *counters, uint32_t tid)
{
    const tt_counters_t last = *counters;
    uint64_t values[TT_MAX_COUNTERS] = {0};
    counters->measured = tid ? tt_counters_sample(true, values) : 0;
    counters->timestamp_ns = tt_posix_ns(CLOCK_MONOTONIC);
    counters->elapsed_ns = last.timestamp_ns ? counters->timestamp_ns - last.timestamp_ns : 0;
    counters->count = set.columns;
    counters->tid = tid;
    counters->delta_measured = counters->tid == last.tid ? counters->measured & last.measured : 0;
    for (uint32_t i = 0; i < TT_MAX_COUNTERS; i++) {
        counters->name[i] = i < set.columns ? set.info[i].name : NULL;
        counters->value[i] = counters->measured >> i & 1 ? values[i] : 0;
        counters->delta[i] = counters->delta_measured >> i & 1 ? values[i] - last.value[i] : 0;
    }
}

void tt_counters_after_fork(void)
{
    tt_threads_after_fork();
    failed_columns = 0;
}
