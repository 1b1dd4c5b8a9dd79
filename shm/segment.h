/* The sealed memfd that a run shares with its collector:
 *
 *   header | rings' indices | two checkpoints | modules | names | rings' slots
 *
 * The collector trusts none of it. Fields are only ever added, in `reserved`, and read as 0 from an older program.
 */
#ifndef TT_SHM_SEGMENT_H
#define TT_SHM_SEGMENT_H

#include "shm/clock.h"
#include "shm/ring.h"
#include "shm/schema.h"

#define TT_SEGMENT_MAGIC UINT64_C(0x6c696172746b6374) /* "tcktrail" */
#define TT_SEGMENT_VERSION 1u

/* A segment is mapped at a multiple of this, so that the collector can put huge pages under a busy ring. The program
 * wakes it for that when a ring's head first passes the second. */
#define TT_HUGE_PAGE (UINT64_C(2) << 20)
#define TT_BUSY_RING_BYTES (UINT64_C(256) << 10)

#define TT_MAX_RINGS 4097u
#define TT_MIN_RING_BYTES (UINT64_C(4) << 10)
#define TT_MAX_RING_BYTES (UINT64_C(4) << 30)
#define TT_MIN_NAMES_BYTES (UINT64_C(64) << 10)
#define TT_MAX_NAMES_BYTES (UINT64_C(16) << 20)
#define TT_MAX_NAME_LENGTH 4096u
#define TT_MAX_BLOB_LENGTH 65535u
#define TT_MAX_MODULES 2048u
#define TT_MAX_ANNOTATIONS 64u
#define TT_MAX_COUNTER_ENTRIES 8u

/* A checkpoint's size; its content is the collector's business. */
#define TT_CHECKPOINT_BYTES(rings) (512 + 64 * (uint64_t)(rings))

typedef enum { TT_ON_FULL_DROP, TT_ON_FULL_BLOCK, TT_ON_FULL_COUNT } tt_on_full_t;
typedef enum { TT_GRAIN_CALL_SITE, TT_GRAIN_CALL_PATH, TT_GRAIN_FUNCTION, TT_GRAIN_COUNT } tt_grain_t;

extern const char *const tt_on_full_names[TT_ON_FULL_COUNT];
extern const char *const tt_grain_names[TT_GRAIN_COUNT];

typedef struct {
    uint32_t ring_count; /* the last is the spare, which belongs to no CPU */
    uint32_t record_bytes;
    uint64_t ring_bytes;
    uint64_t names_bytes;
} tt_shape_t;

/* Offsets from the segment's start. */
typedef struct {
    uint64_t rings, checkpoints, modules, names, slots, end;
} tt_layout_t;

/* Written once, before the segment is handed over. */
typedef struct {
    uint64_t magic;
    uint32_t version;
    uint32_t pid;
    uint64_t id;
    tt_shape_t shape;
    tt_sync_t start;
    uint64_t start_unix_ns;
    tt_name_t program;
    tt_name_t command; /* the arguments, each ending in NUL */
    uint8_t clock;     /* tt_clock_t */
    uint8_t portable;  /* rings are claimed, not tied to CPUs */
    uint8_t on_full;   /* tt_on_full_t */
    uint8_t grain;     /* tt_grain_t */
    uint8_t detail;    /* tt_detail_t, as asked for at the start */
    uint8_t locked;    /* the process image holds an flock on the segment for as long as it lives */
    uint8_t reserved[42];
} tt_identity_t;

typedef struct {
    tt_name_t name, method, note; /* no method: it could not be had */
} tt_counter_entry_t;

/* The collector sets TT_COLUMNS_FIXED in `counter_columns` as it writes the heading, after which the count cannot
 * change. That of release 0.1 sets the top bit alone, and would end the run at an event of TT_LOCK_TYPES. */
#define TT_READS_LOCK_TYPES 0x40000000u
#define TT_COLUMNS_FIXED (0x80000000u | TT_READS_LOCK_TYPES)
#define TT_LOCK_TYPES                                                                                                  \
    (UINT64_C(1) << TT_LOCK_ACQUIRE | UINT64_C(1) << TT_LOCK_RELEASE | tt_types_with(TT_TRAIT_MESSAGE))

typedef struct {
    tt_identity_t identity;

    /* Read for every event. */
    _Alignas(128) _Atomic uint64_t gate; /* tt_gate() */
    _Atomic uint64_t lease;              /* the heartbeat: after this tick the program looks for a collector */

    _Alignas(128) _Atomic uint32_t progress; /* a futex: changes whenever the collector gives room back */
    _Atomic uint32_t waiting;                /* someone sleeps on it */
    _Atomic uint32_t exited;                 /* exit handlers have run */
    _Atomic uint32_t held;                   /* detail is off until a delayed capture begins */
    _Atomic uint64_t stall_ns;
    _Atomic uint32_t revision; /* changes with the modules and the annotations */
    _Atomic uint32_t counter_columns;
    _Atomic uint32_t checkpoint; /* the collector's: 0 for none yet, or 1 + the valid one's index */
    tt_counter_entry_t counters[TT_MAX_COUNTER_ENTRIES];
    _Atomic uint64_t annotations[TT_MAX_ANNOTATIONS]; /* key << 32 | value, as names */
    _Atomic uint64_t exit_ticks;
    _Atomic uint32_t crashes, crashed_s; /* the collector's own, while it served this run; when the last was */
    _Atomic uint64_t watermark; /* 0, or from a producer that writes late: every record up to this tick is in sight */
    _Atomic uint64_t job_key;   /* from `ticktrail run`, whose collector admits other users by it */
    _Atomic int64_t peer_pid;   /* a private collector's note for its successor: the pid as it sees it */
    _Atomic uint64_t snapshot_ticks;   /* of the latest tt_snapshot() */
    _Atomic tt_name_t snapshot_reason; /* the same */
    _Atomic uint32_t snapshot_calls;   /* that the collector has not yet taken; stored after those two */
    _Atomic uint64_t keeps_window;     /* the collector's: a snapshot may be waiting for a late producer */
    uint64_t reserved[39];
} tt_header_t;

_Static_assert(sizeof(tt_identity_t) == 128, "shared layout");
_Static_assert(offsetof(tt_header_t, gate) == 128 && offsetof(tt_header_t, progress) == 256, "shared layout");
_Static_assert(offsetof(tt_header_t, annotations) == 392 && sizeof(tt_header_t) == 1280, "shared layout");

/* The module table is an array of ids, 0 while unused, of blobs that hold this, the build id, and then the path. */
typedef struct {
    uint64_t base;
    uint64_t build_id_length;
} tt_module_head_t;

/* A name or blob with id N starts at 4 * N in the names area: this word, then its bytes. The word's upper half depends
 * on the id, so that a made-up id seldom finds an entry. */
static inline uint32_t tt_name_word(tt_name_t id, uint32_t length)
{
    return ((id * 0x9e3779b1u) | 0x80000000u) >> 16 << 16 | length;
}

/* The gate: bits 0 to 31 are the types that need a call, 32 and 33 the detail, and the rest a generation, which
 * changes when threads may have missed a work_start or work_end. */
uint64_t tt_gate(tt_detail_t detail, uint64_t generation);
uint64_t tt_recorded_types(tt_detail_t detail);

static inline tt_detail_t tt_gate_detail(uint64_t gate)
{
    return (tt_detail_t)(gate >> 32 & 3);
}

static inline uint64_t tt_gate_generation(uint64_t gate)
{
    return gate >> 34;
}

bool tt_shape_is_valid(const tt_shape_t *shape);
tt_layout_t tt_layout(const tt_shape_t *shape);

#endif
