#include "runtime/trace/settings.h"

#include "base/parse.h"
#include "runtime/trace/rseq.h"
#include "runtime/trace/say.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

tt_settings_t tt_settings;

/* NULL when unset or blank. */
static const char *variable(const char *name)
{
    const char *const value = secure_getenv(name);
    return value && value[strspn(value, " \t\r\n")] ? value : NULL;
}

static void reject(const char *name, const char *takes)
{
    tt_say(name, "=", variable(name), " is not valid: it takes ", takes, ". Using the default.", NULL);
}

static int choose(const char *name, const char *const *words, size_t count, int fallback, const char *takes)
{
    const char *const value = variable(name);
    const int choice = value ? tt_parse_choice(value, words, count) : fallback;
    if (choice < 0)
        reject(name, takes);
    return choice < 0 ? fallback : choice;
}

static uint64_t amount(const char *name, bool (*parse)(const char *, uint64_t *), uint64_t fallback, const char *takes)
{
    const char *const text = variable(name);
    uint64_t value = fallback;
    if (text && !parse(text, &value)) {
        reject(name, takes);
        return fallback;
    }
    return value;
}

static bool parse_ring_size(const char *text, uint64_t *bytes)
{
    uint64_t asked = 0;
    if (!tt_parse_size(text, &asked) || asked < TT_MIN_RING_BYTES || asked > TT_MAX_RING_BYTES)
        return false;
    for (*bytes = TT_MIN_RING_BYTES; *bytes < asked;)
        *bytes *= 2;
    return true;
}

static tt_grain_t choose_grain(void)
{
    static const char *const numbers[TT_GRAIN_COUNT] = {"0", "1", "2"};
    const int inherited = choose("VERTEX_GRAIN", numbers, TT_GRAIN_COUNT, TT_GRAIN_CALL_SITE, "0, 1 or 2");
    return (tt_grain_t)choose("TICKTRAIL_SITES", tt_grain_names, TT_GRAIN_COUNT, inherited,
                              "call-site, call-path or function");
}

void tt_settings_load(void)
{
    static const char *const clocks[] = {"auto", "monotonic"};
    static const char *const methods[] = {"auto", "portable"};
    static const char *const switches[] = {"off", "on", "0", "1", "no", "yes"};
    tt_settings_t *const s = &tt_settings;

    s->detail = (tt_detail_t)choose("TICKTRAIL_DETAIL", tt_detail_names, COUNT(tt_detail_names), TT_DETAIL_FULL,
                                    "full, work, spans or off");
    s->on_full =
        (tt_on_full_t)choose("TICKTRAIL_ON_FULL", tt_on_full_names, TT_ON_FULL_COUNT, TT_ON_FULL_DROP, "drop or block");
    s->grain = choose_grain();
    const bool monotonic = choose("TICKTRAIL_CLOCK", clocks, COUNT(clocks), 0, "auto or monotonic") == 1;
    s->clock = !monotonic && tt_counter_is_trusted() ? TT_CLOCK_COUNTER : TT_CLOCK_MONOTONIC;
    s->portable =
        choose("TICKTRAIL_RING_METHOD", methods, COUNT(methods), 0, "auto or portable") == 1 || !tt_rseq_area();
    s->prefault = choose("TICKTRAIL_PREFAULT", switches, COUNT(switches), 0, "off or on") % 2 == 1;
    s->ring_bytes = amount("TICKTRAIL_RING_SIZE", parse_ring_size, 0, "a size from 4K to 4G, such as 16M");
    s->block_timeout_ns =
        amount("TICKTRAIL_BLOCK_TIMEOUT", tt_parse_duration, 5 * TT_NS_PER_S, "a time, such as 5s or 200ms");
    s->hold_until_ns = amount("TICKTRAIL_HOLD_UNTIL_", tt_parse_count, 0, "what `ticktrail run --delay` sets");
    if (!tt_find_places(NULL, &s->places))
        tt_say("TICKTRAIL_SOCKET is too long: a socket's path takes at most 107 bytes. Nothing will be collected.",
               NULL);
}
