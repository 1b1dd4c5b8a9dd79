#include "daemon/snapshot/causes.h"

#include "base/alloc.h"
#include "base/format.h"
#include "base/minmax.h"
#include "daemon/run/describe.h"

static uint64_t length_of(const firing_t *firing)
{
    return elapsed(firing->begin_ts, firing->ts);
}

static bool is_same_span(const cause_t *cause, const run_t *run, const firing_t *firing)
{
    return cause->firing.is_open && cause->start_ns == run->source.identity.start.ns &&
           cause->firing.begin_ts == firing->begin_ts && cause->firing.tid == firing->tid;
}

static cause_t *place_for(causes_t *causes, const run_t *run, const firing_t *firing)
{
    cause_t *shortest = NULL;
    bool has_kind = false;
    for (cause_t *cause = causes->items; cause < causes->items + causes->count; cause++) {
        if (firing->ticket && is_same_span(cause, run, firing))
            return cause;
        has_kind |= cause->firing.kind == firing->kind;
        if (cause->firing.kind == TT_TRIGGER_SPAN && !cause->firing.is_open &&
            length_of(&cause->firing) < length_of(shortest ? &shortest->firing : firing))
            shortest = cause;
    }
    if (causes->count < MOST_CAUSES)
        return &causes->items[causes->count++];
    return !has_kind                         ? &causes->items[MOST_CAUSES - 1 - firing->kind]
           : firing->kind == TT_TRIGGER_SPAN ? shortest
                                             : NULL;
}

static char *printable(const char *text)
{
    return text ? text_printable(text, strlen(text)) : NULL;
}

void causes_add(causes_t *causes, const run_t *run, const firing_t *firing)
{
    cause_t *const cause = place_for(causes, run, firing);
    if (!cause)
        return;
    free(cause->rule);
    free(cause->name);
    *cause = (cause_t){*firing, printable(firing->rule), printable(firing->name), "", run->source.identity.start.ns};
    memcpy(cause->run, run->at->name, sizeof cause->run);
}

/* A run that began after that moment gets a negative time. */
static void add_time(cJSON *entry, const char *key, uint64_t ns, uint64_t start_ns)
{
    if (ns >= start_ns)
        describe_count(entry, key, ns - start_ns);
    else
        cJSON_AddNumberToObject(entry, key, -(double)(start_ns - ns));
}

cJSON *causes_describe(const causes_t *causes, uint64_t start_ns)
{
    cJSON *const list = cJSON_CreateArray();
    for (const cause_t *cause = causes->items; cause < causes->items + causes->count; cause++) {
        const firing_t *const firing = &cause->firing;
        cJSON *const entry = cJSON_CreateObject();
        cJSON_AddItemToArray(list, entry);
        cJSON_AddStringToObject(entry, "kind", tt_trigger_kind_names[firing->kind]);
        cJSON_AddStringToObject(entry, "run", cause->run);
        if (cause->rule)
            cJSON_AddStringToObject(entry, "rule", cause->rule);
        if (cause->name)
            cJSON_AddStringToObject(entry, "name", cause->name);
        add_time(entry, "ts", cause->start_ns + firing->ts, start_ns);
        if (firing->tid)
            describe_count(entry, "tid", firing->tid);
        if (firing->vp)
            describe_count(entry, "vp", firing->vp);
        if (firing->kind == TT_TRIGGER_GAUGE)
            describe_count(entry, "value", firing->value);
        if (firing->kind == TT_TRIGGER_SPAN)
            add_time(entry, "begin_ns", cause->start_ns + firing->begin_ts, start_ns);
        if (firing->kind == TT_TRIGGER_SPAN && !firing->is_open)
            add_time(entry, "end_ns", cause->start_ns + firing->ts, start_ns);
    }
    return list;
}

static uint64_t weight_of(const firing_t *firing)
{
    return firing->kind == TT_TRIGGER_DIED ? UINT64_MAX : firing->kind == TT_TRIGGER_SPAN ? length_of(firing) : 0;
}

char *causes_explain(const causes_t *causes)
{
    const cause_t *chief = causes->items;
    for (const cause_t *cause = chief; cause < causes->items + causes->count; cause++)
        chief = weight_of(&cause->firing) > weight_of(&chief->firing) ? cause : chief;
    const firing_t *const firing = &chief->firing;
    const char *const name = chief->name ? chief->name : "";
    switch (firing->kind) {
    case TT_TRIGGER_SPAN:
        return xprintf("%s %s %s", name, firing->is_open ? "was still open after" : "took",
                       format_duration(length_of(firing)).text);
    case TT_TRIGGER_MARK:
        return xprintf("the mark %s", name);
    case TT_TRIGGER_GAUGE:
        return xprintf("%s reached %s", name, format_count(firing->value).text);
    case TT_TRIGGER_DIED:
        return xstrdup("a crash or a kill");
    default:
        return xprintf("%s asked for it%s%s", firing->kind == TT_TRIGGER_PROGRAM ? "the program" : "a user",
                       *name ? ": " : "", name);
    }
}

void causes_free(causes_t *causes)
{
    for (cause_t *cause = causes->items; cause < causes->items + causes->count; cause++) {
        free(cause->rule);
        free(cause->name);
    }
}
