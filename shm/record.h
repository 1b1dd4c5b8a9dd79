/* One event, as it lies in a ring. */
#ifndef TT_SHM_RECORD_H
#define TT_SHM_RECORD_H

#include <stddef.h>
#include <stdint.h>
#include <ticktrail/trace.h>

/* A run's slots have one of these sizes; a narrow one ends after two counters. */
#define TT_RECORD_NARROW 64u
#define TT_RECORD_WIDE 128u

typedef struct {
    uint64_t ticks; /* of the run's clock */
    uint32_t tid;
    uint32_t kind; /* tt_kind() */
    uint64_t vp;
    uint64_t unit;
    uint64_t arg;
    uint64_t site; /* tt_site() */
    uint64_t counters[TT_MAX_COUNTERS];
} tt_record_t;

_Static_assert(offsetof(tt_record_t, vp) == 16 && offsetof(tt_record_t, arg) == 32, "shared layout");
_Static_assert(offsetof(tt_record_t, counters[2]) == TT_RECORD_NARROW, "shared layout");
_Static_assert(sizeof(tt_record_t) == 80, "shared layout");

#define TT_KIND_MEASURED_SHIFT 6
#define TT_KIND_NAME_SHIFT 10

/* 6 bits of type, 4 that say which counters were measured, 22 of name. */
static inline uint32_t tt_kind(uint32_t type, tt_name_t name)
{
    return type | name << TT_KIND_NAME_SHIFT;
}

static inline uint32_t tt_kind_type(uint32_t kind)
{
    return kind & 63;
}

static inline uint32_t tt_kind_measured(uint32_t kind)
{
    return kind >> TT_KIND_MEASURED_SHIFT & 15;
}

static inline tt_name_t tt_kind_name(uint32_t kind)
{
    return kind >> TT_KIND_NAME_SHIFT;
}

/* A site is 0 for none, or has one of these in its top two bits. */
typedef enum {
    TT_SITE_ADDRESS, /* outside every module */
    TT_SITE_MODULE,  /* 14 bits of module index, 48 of offset */
    TT_SITE_PATH,    /* the id of an interned array of sites of the two kinds above, innermost first */
    TT_SITE_TEXT,    /* the id of an interned text */
} tt_site_kind_t;

#define TT_SITE_OFFSET_BITS 48
#define TT_MAX_PATH_FRAMES 10

static inline uint64_t tt_site(tt_site_kind_t kind, uint64_t value)
{
    return (uint64_t)kind << 62 | (value & (UINT64_MAX >> 2));
}

static inline tt_site_kind_t tt_site_kind(uint64_t site)
{
    return (tt_site_kind_t)(site >> 62);
}

static inline uint64_t tt_site_value(uint64_t site)
{
    return site & (UINT64_MAX >> 2);
}

#endif
