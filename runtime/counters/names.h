/* Counters by name, as perf and PAPI spell them. */
#ifndef TT_COUNTERS_NAMES_H
#define TT_COUNTERS_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TT_COUNTER_NAME_SIZE 32

enum { TT_USER_MODE = 1, TT_KERNEL_MODE = 2, TT_BOTH_MODES = 3 };

typedef enum {
    TT_KIND_HARDWARE,
    TT_KIND_PRESET,    /* hardware, under a name that only PAPI knows */
    TT_KIND_FAULTS,    /* software, raised in either mode */
    TT_KIND_SCHEDULER, /* software, raised in kernel mode alone */
    TT_KIND_CLOCK,     /* software, blind to modes */
} tt_counter_kind_t;

typedef struct {
    char name[TT_COUNTER_NAME_SIZE]; /* the column's heading: no alias, and with its suffix */
    tt_counter_kind_t kind;
    uint32_t type; /* with `config`, as in perf_event_attr */
    uint64_t config;
    uint32_t modes; /* 0 for a name without a suffix, until a plan decides */
} tt_counter_t;

/* Takes lower-case text without spaces. False for an unknown name or suffix. */
bool tt_counter_parse(const char *text, tt_counter_t *counter);

/* Every counter that perf names, for index 0 and up. False past the last. */
bool tt_counter_at(size_t index, tt_counter_t *counter);

static inline bool tt_counter_is_hardware(const tt_counter_t *counter)
{
    return counter->kind == TT_KIND_HARDWARE || counter->kind == TT_KIND_PRESET;
}

#endif
