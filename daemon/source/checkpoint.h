/* How far a run has got: in its rings and in its files. The collector keeps the last safe one in the segment, where
 * its successor finds it. That makes the layout a stored format, and the stored copy untrusted. */
#ifndef TT_DAEMON_CHECKPOINT_H
#define TT_DAEMON_CHECKPOINT_H

#include "daemon/source/source.h"

#define RUN_NAME_BYTES 128

typedef enum { RUN_RUNNING, RUN_EXITED, RUN_EXEC, RUN_DIED, RUN_INCOMPLETE, RUN_OUTCOMES } run_outcome_t;

extern const char *const run_outcome_names[RUN_OUTCOMES];
extern const label_t run_outcome_labels[RUN_OUTCOMES];

typedef struct {
    uint64_t tail;
    uint64_t seq;     /* the next event's */
    uint64_t dropped; /* as far as told in `lost` lines */
    uint64_t last_ts;
    uint64_t filed; /* the seq that the files expect next; behind `seq` after a failed write */
    uint64_t reserved[3];
} cursor_t;

/* What the files hold. */
typedef struct {
    uint32_t formats;
    uint32_t part;                  /* the K that events.csv will get */
    uint64_t size[TT_TEXT_FORMATS]; /* of this part */
    uint64_t part_began_ns;         /* of tt_host_ns(); 0 until it has a line */
    uint64_t bytes;                 /* of all parts */
    uint64_t written;               /* events */
    uint64_t lost[LOST_READER];     /* by place */
    uint32_t began;                 /* run_start is written */
    uint32_t state;                 /* run_outcome_t: run_end is written, and says this */
    uint64_t parquet_size;          /* of this part, which has a footer only after run_end */
} filed_t;

typedef struct {
    char name[RUN_NAME_BYTES];
    tt_sync_t anchor; /* ticks and ts of the latest instant converted */
    uint64_t last_ts;
    filed_t filed;
    uint64_t reserved[34];
    cursor_t cursors[];
} checkpoint_t;

_Static_assert(sizeof(checkpoint_t) + sizeof(cursor_t) == TT_CHECKPOINT_BYTES(1), "stored layout");
_Static_assert(sizeof(cursor_t) == 64 && offsetof(checkpoint_t, filed) == 152, "stored layout");

/* To free: the one that a predecessor left, if it is plausible, or else the run's beginning. */
checkpoint_t *checkpoint_load(const source_t *source);

void checkpoint_copy(const source_t *source, checkpoint_t *to, const checkpoint_t *from);

/* Stores it for a successor, and then gives the program back the ring space behind it. */
void checkpoint_commit(source_t *source, const checkpoint_t *checkpoint);

uint64_t filed_lost(const filed_t *filed);

/* `lost` lines count as lost to `place`. */
void filed_count_events(filed_t *filed, const event_t *events, size_t count, lost_place_t place);

static inline uint64_t *filed_size(filed_t *filed, tt_format_t format)
{
    return format == TT_FORMAT_PARQUET ? &filed->parquet_size : &filed->size[format];
}

static inline void filed_begin_part(filed_t *filed)
{
    filed->part_began_ns = filed->size[TT_FORMAT_CSV] = filed->size[TT_FORMAT_JSONL] = filed->parquet_size = 0;
}

#define EACH_FORMAT_IN(formats, format)                                                                                \
    for (tt_format_t format = 0; (format) < TT_FORMAT_COUNT; (format)++)                                               \
        if ((formats) >> (format)&1)

#define EACH_TEXT_FORMAT_IN(formats, format)                                                                           \
    for (tt_format_t format = 0; (format) < TT_TEXT_FORMATS; (format)++)                                               \
        if ((formats) >> (format)&1)

#endif
