#include "shm/trigger.h"

#include "base/parse.h"

#include <ctype.h>
#include <string.h>

#define LEAST_KEEP_BYTES (UINT64_C(256) << 10)
#define MARK_PREFIX "mark:"

const char *const tt_trigger_kind_names[TT_TRIGGER_KINDS] = {"span", "mark", "gauge", "died", "command", "program"};

/* 0 for a bare number. */
static int unit_letter(const char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length && isalpha((unsigned char)text[length - 1]) ? text[length - 1] : 0;
}

bool tt_parse_keep(const char *text, tt_keep_t *keep)
{
    *keep = (tt_keep_t){0};
    if (!unit_letter(text))
        return false;
    if (unit_letter(text) != 'M' && tt_parse_duration(text, &keep->ns))
        return keep->ns && keep->ns >> 62 == 0;
    return tt_parse_size(text, &keep->bytes) && keep->bytes >= LEAST_KEEP_BYTES;
}

static const char *take_name(tt_trigger_t *trigger, const char *from, const char *to)
{
    while (from < to && *from == ' ')
        from++;
    while (from < to && to[-1] == ' ')
        to--;
    memcpy(trigger->name, from, (size_t)(to - from));
    return from == to ? "it has no name" : NULL;
}

static const char *parse(tt_trigger_t *trigger, const char *rule)
{
    if (!strncmp(rule, MARK_PREFIX, strlen(MARK_PREFIX))) {
        trigger->kind = TT_TRIGGER_MARK;
        return take_name(trigger, rule + strlen(MARK_PREFIX), rule + strlen(rule));
    }
    const char *const sign = strrchr(rule, '>');
    if (!sign)
        return "it has no '>' (which a shell takes for a redirection, unless it is quoted)";
    trigger->kind = unit_letter(sign) ? TT_TRIGGER_SPAN : TT_TRIGGER_GAUGE;
    if (!(unit_letter(sign) ? tt_parse_duration : tt_parse_count)(sign + 1, &trigger->limit) ||
        (trigger->kind == TT_TRIGGER_SPAN && trigger->limit >> 62))
        return "what follows '>' is neither a time nor a whole number";
    return take_name(trigger, rule, sign);
}

const char *tt_triggers_add(tt_triggers_t *triggers, const char *rule)
{
    if (!strcmp(rule, "crash") || !strcmp(rule, "none"))
        return NULL;
    if (triggers->count == TT_MAX_TRIGGERS)
        return "there are more than 16 triggers";
    if (strlen(rule) >= TT_TRIGGER_BYTES)
        return "it is longer than 255 bytes";
    tt_trigger_t trigger = {0};
    memcpy(trigger.rule, rule, strlen(rule));
    const char *const problem = parse(&trigger, rule);
    if (!problem)
        triggers->items[triggers->count++] = trigger;
    return problem;
}

const char *tt_keep_conflict(tt_keep_t keep, const tt_triggers_t *triggers, bool writes_files)
{
    if (!tt_keeps(keep))
        return triggers->count ? "--trigger needs a window to save, such as --keep-last 2s" : NULL;
    return writes_files ? NULL : "--keep-last needs a --format for its snapshots";
}

bool tt_trigger_matches(const tt_trigger_t *trigger, const char *name)
{
    const size_t last = strlen(trigger->name) - 1;
    return trigger->name[last] == '*' ? !strncmp(trigger->name, name, last) : !strcmp(trigger->name, name);
}
