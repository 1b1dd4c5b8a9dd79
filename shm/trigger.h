/* The flight recorder's settings as users type them. The collector and the commands that pass them on read them alike.
 */
#ifndef TT_SHM_TRIGGER_H
#define TT_SHM_TRIGGER_H

#include <stdbool.h>
#include <stdint.h>

#define TT_MAX_TRIGGERS 16
#define TT_TRIGGER_BYTES 256

#define TT_KEEP_EXAMPLES "a time, such as 2s, or a size from 256K up, such as 64M"
#define TT_TRIGGER_EXAMPLES "'request>20ms' for a span, 'queue_depth>100' for a gauge, or mark:cache_miss"

/* One of the two is 0. With both, there is no flight recorder. */
typedef struct {
    uint64_t ns, bytes;
} tt_keep_t;

/* The first three have rules; the rest are always on. */
typedef enum {
    TT_TRIGGER_SPAN,
    TT_TRIGGER_MARK,
    TT_TRIGGER_GAUGE,
    TT_TRIGGER_DIED,
    TT_TRIGGER_COMMAND,
    TT_TRIGGER_PROGRAM,
    TT_TRIGGER_KINDS
} tt_trigger_kind_t;

extern const char *const tt_trigger_kind_names[TT_TRIGGER_KINDS];

typedef struct {
    tt_trigger_kind_t kind;
    uint64_t limit; /* a span's nanoseconds or a gauge's value, which must be passed */
    char rule[TT_TRIGGER_BYTES];
    char name[TT_TRIGGER_BYTES];
} tt_trigger_t;

typedef struct {
    uint32_t count;
    tt_trigger_t items[TT_MAX_TRIGGERS];
} tt_triggers_t;

static inline bool tt_keeps(tt_keep_t keep)
{
    return keep.ns || keep.bytes;
}

/* It needs a unit. "5m" is minutes, and "5M" mebibytes. */
bool tt_parse_keep(const char *text, tt_keep_t *keep);

/* Returns NULL, or what is wrong with the rule. "crash" and "none" add nothing. */
const char *tt_triggers_add(tt_triggers_t *triggers, const char *rule);

/* NULL, or why these flags do not go together. */
const char *tt_keep_conflict(tt_keep_t keep, const tt_triggers_t *triggers, bool writes_files);

/* A final * in the trigger's name matches any rest. */
bool tt_trigger_matches(const tt_trigger_t *trigger, const char *name);

#endif
