/* Recording events. Link with -lticktrail; there is no set-up or shut-down call.
 *
 * Every call works from any thread and from signal handlers, and keeps errno. With -DTICKTRAIL_DISABLE the calls
 * compile to nothing (their arguments are still evaluated) and the library is not needed.
 */
#ifndef TICKTRAIL_TRACE_H
#define TICKTRAIL_TRACE_H

#include <stdint.h>

/* The release that these headers belong to. */
#define TICKTRAIL_VERSION_MAJOR 0
#define TICKTRAIL_VERSION_MINOR 2
#define TICKTRAIL_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

/* An interned text. 0 is "no name". */
typedef uint32_t tt_name_t;

/* As `unit`: the event concerns a VP, but no unit of it that the caller knows. As `vp`, 0 means none. */
#define TT_NO_UNIT UINT64_MAX

/* Every event type: X(constant, number, text in the output, family, least detail that records it, whether arg 0 is a
 * value). The numbers are part of the ABI, are below 64, and say nothing by their order. A program records the types
 * that have a detail; ticktrail itself writes the rest. */
#define TT_EVENT_TYPES_(X)                                                                                             \
    X(TT_TIMESTAMP_START, 1, "timestamp_start", LOOP, WORK, 0)                                                         \
    X(TT_TIMESTAMP_END, 2, "timestamp_end", LOOP, WORK, 0)                                                             \
    X(TT_WORK_START, 3, "work_start", UNIT, WORK, 0)                                                                   \
    X(TT_WORK_END, 4, "work_end", UNIT, WORK, 0)                                                                       \
    X(TT_HW_RESPONDER_INVOCATION_START, 5, "hw_responder_invocation_start", RESPONDER, FULL, 0)                        \
    X(TT_APP_RESPONDER_INVOCATION_START, 6, "app_responder_invocation_start", RESPONDER, FULL, 0)                      \
    X(TT_APP_RESPONDER_START, 7, "app_responder_start", RESPONDER, FULL, 0)                                            \
    X(TT_APP_RESPONDER_END, 8, "app_responder_end", RESPONDER, FULL, 0)                                                \
    X(TT_ASSIGNER_INVOCATION_START, 9, "assigner_invocation_start", ASSIGNER, FULL, 0)                                 \
    X(TT_NEXT_ASSIGNER_START, 10, "next_assigner_start", ASSIGNER, FULL, 0)                                            \
    X(TT_ASSIGNER_START, 11, "assigner_start", ASSIGNER, FULL, 0)                                                      \
    X(TT_ASSIGNER_END, 12, "assigner_end", ASSIGNER, FULL, 1)                                                          \
    X(TT_STEAL, 13, "steal", VP, WORK, 1)                                                                              \
    X(TT_VP_CREATE, 14, "vp_create", VP, WORK, 0)                                                                      \
    X(TT_VP_EXIT, 15, "vp_exit", VP, WORK, 0)                                                                          \
    X(TT_BLOCK, 16, "block", VP, WORK, 0)                                                                              \
    X(TT_UNBLOCK, 17, "unblock", VP, WORK, 0)                                                                          \
    X(TT_DEPEND, 18, "depend", VP, WORK, 0)                                                                            \
    X(TT_IDLE_START, 19, "idle_start", LOOP, WORK, 0)                                                                  \
    X(TT_IDLE_END, 20, "idle_end", LOOP, WORK, 1)                                                                      \
    X(TT_BEGIN, 21, "begin", USER, SPANS, 1)                                                                           \
    X(TT_END, 22, "end", USER, SPANS, 1)                                                                               \
    X(TT_MARK, 23, "mark", USER, SPANS, 1)                                                                             \
    X(TT_VALUE, 24, "value", USER, SPANS, 1)                                                                           \
    X(TT_LOCK_ACQUIRE, 25, "lock_acquire", VP, WORK, 0)                                                                \
    X(TT_LOCK_RELEASE, 26, "lock_release", VP, WORK, 0)                                                                \
    X(TT_SEND, 27, "send", MESSAGE, SPANS, 1)                                                                          \
    X(TT_POST, 28, "post", MESSAGE, SPANS, 0)                                                                          \
    X(TT_RECEIVE, 29, "receive", MESSAGE, SPANS, 1)                                                                    \
    X(TT_COLLECTIVE, 30, "collective", MESSAGE, SPANS, 1)                                                              \
    X(TT_COMPLETE, 31, "complete", MESSAGE, SPANS, 0)                                                                  \
    X(TT_STALL, 32, "stall", STALL, NONE, 1)                                                                           \
    X(TT_LOST, 33, "lost", LOSS, NONE, 1)                                                                              \
    X(TT_HOST_STEAL, 34, "host_steal", HOST, NONE, 1)                                                                  \
    X(TT_RUN_START, 35, "run_start", RUN, NONE, 0)                                                                     \
    X(TT_RUN_END, 36, "run_end", RUN, NONE, 1)                                                                         \
    X(TT_RUN_INFO, 37, "run_info", RUN, NONE, 0)                                                                       \
    X(TT_SWITCH_IN, 38, "switch_in", KERNEL, NONE, 0)                                                                  \
    X(TT_SWITCH_OUT, 39, "switch_out", KERNEL, NONE, 0)                                                                \
    X(TT_WAKEUP, 40, "wakeup", KERNEL, NONE, 0)                                                                        \
    X(TT_FORK, 41, "fork", KERNEL, NONE, 0)                                                                            \
    X(TT_EXEC, 42, "exec", KERNEL, NONE, 0)                                                                            \
    X(TT_EXIT, 43, "exit", KERNEL, NONE, 0)                                                                            \
    X(TT_THREAD_NAME, 44, "thread_name", KERNEL, NONE, 0)                                                              \
    X(TT_SAMPLE, 45, "sample", KERNEL, NONE, 0)                                                                        \
    X(TT_FRAME, 46, "frame", KERNEL, NONE, 0)

typedef enum tt_event_type {
#define TT_EVENT_CONSTANT_(constant, number, text, family, detail, has_arg) constant = (number),
    TT_EVENT_TYPES_(TT_EVENT_CONSTANT_)
#undef TT_EVENT_CONSTANT_
} tt_event_type_t;

#define TT_MAX_COUNTERS 4

/* One thread's counters. Zero it before the first tt_counters_read(); later calls measure from what it holds. */
typedef struct tt_counters {
    uint64_t timestamp_ns;             /* CLOCK_MONOTONIC */
    uint64_t elapsed_ns;               /* since the last call with this struct; 0 on the first */
    uint32_t count;                    /* counters in use in this run */
    uint32_t measured;                 /* bit i: value[i] is a measurement */
    uint32_t delta_measured;           /* bit i: delta[i] is one, which needs both calls on one thread */
    uint32_t tid;                      /* the thread that was read */
    const char *name[TT_MAX_COUNTERS]; /* as in the output's columns */
    uint64_t value[TT_MAX_COUNTERS];
    uint64_t delta[TT_MAX_COUNTERS];
    uint64_t reserved[8];
} tt_counters_t;

#define TT_INLINE_ static inline __attribute__((always_inline, unused))

TT_INLINE_ void tt_skip_span_(tt_name_t name, uint64_t arg)
{
    (void)name, (void)arg;
}

TT_INLINE_ void tt_skip_event_(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site,
                               uint64_t arg)
{
    (void)type, (void)vp, (void)unit, (void)name, (void)site, (void)arg;
}

#ifndef TICKTRAIL_DISABLE

#pragma GCC visibility push(default)

/* Copies and interns text, up to 4,096 bytes of it. Call once and keep the result, which stays valid in a forked
 * child. Returns 0 for NULL or "", when the process is untraced, and when the run's 16 MiB of names are used up. */
tt_name_t tt_name(const char *text);

/* A span. tt_end() closes the latest open tt_begin() of its name in the current VP, or else in the thread. `arg` is
 * yours; give the size of the span's work, and `ticktrail variance` compares spans of equal size. */
void tt_begin(tt_name_t name, uint64_t arg);
void tt_end(tt_name_t name, uint64_t arg);

/* An instant. */
void tt_mark(tt_name_t name, uint64_t arg);

/* A gauge, such as a queue's depth. */
void tt_value(tt_name_t name, uint64_t value);

/* A VP id, from 1, that this run has not used. */
uint64_t tt_vp_new(void);

/* Any event that a program records; other types are ignored. `site` is a return address, a function's address or NULL.
 * TT_WORK_START makes `vp` the thread's current VP, and TT_WORK_END restores the one before. The four user types
 * take the current VP when `vp` is 0. Record a cause before another core can act on it. */
void tt_event(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site, uint64_t arg);

/* Sets `key` in run.json's "annotations". Returns 0, EINVAL for an empty key or value, or ENOSPC after 64 keys. */
int tt_annotate(const char *key, const char *value);

/* Records a mark named `reason`, which may be NULL, and has a collector with --keep-last save its window. It does not
 * wait. Each different reason takes room among the run's names. */
void tt_snapshot(const char *reason);

/* For schedulers whose VPs the kernel can preempt. When TICKTRAIL_COUNTERS is `auto` and the records have room, adds a
 * `task-clock` column, read at most once in 100 us on a thread. Call it before the first event. Returns whether the
 * run has CPU time. */
int tt_record_cpu_time(void);

/* Reads the calling thread's counters, and their change since the last call with `counters`. Returns 0, or EINVAL. */
int tt_counters_read(tt_counters_t *counters);

/* Private to this header. Bit N of the word: type N needs a call into the library. */
extern const uint64_t *tt_gate_;

/* Saves a jump on each call. */
#if defined(__has_attribute)
#if __has_attribute(noplt)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
extern __typeof__(tt_mark) tt_begin __attribute__((noplt)), tt_end __attribute__((noplt)),
    tt_mark __attribute__((noplt)), tt_value __attribute__((noplt));
extern __typeof__(tt_event) tt_event __attribute__((noplt));
#pragma GCC diagnostic pop
#endif
#endif

#pragma GCC visibility pop

TT_INLINE_ uint64_t tt_gate_word_(void)
{
    return __atomic_load_n(__atomic_load_n(&tt_gate_, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

/* The gate has no bit for a type past 31, which shares that of another type of its detail. */
enum { TT_GATE_NONE_, TT_GATE_SPANS_ = TT_BEGIN, TT_GATE_WORK_ = TT_BLOCK, TT_GATE_FULL_ = TT_ASSIGNER_START };
#define TT_GATE_OF_(constant, number, text, family, detail, has_arg)                                                   \
    | (uint32_t)((number) >= 32 && TT_GATE_##detail##_ != TT_GATE_NONE_ && type == (constant)) << TT_GATE_##detail##_

TT_INLINE_ uint32_t tt_gate_bit_(tt_event_type_t type)
{
    return (unsigned)type < 32 ? 1u << type : 0 TT_EVENT_TYPES_(TT_GATE_OF_);
}

/* Whether tt_event() would do anything for `type` at the current detail, which can change at any time. */
TT_INLINE_ int tt_wanted(tt_event_type_t type)
{
    /* With && here, GCC would forget its callers' hints. */
    return (tt_gate_word_() & tt_gate_bit_(type)) != 0;
}

/* Follows each call, because a tail call would hide its site. */
TT_INLINE_ void tt_keep_frame_(void)
{
    __asm__ __volatile__("");
}

/* Macros, so that a call costs one test while tracing is off and its site is the caller's line. Each argument is
 * evaluated once, and the functions' addresses can still be taken. */
#define TT_SPAN_(type, call, ...)                                                                                      \
    (__builtin_expect(tt_wanted(type), 0) ? ((call)(__VA_ARGS__), tt_keep_frame_()) : tt_skip_span_(__VA_ARGS__))
#define tt_begin(...) TT_SPAN_(TT_BEGIN, tt_begin, __VA_ARGS__)
#define tt_end(...) TT_SPAN_(TT_END, tt_end, __VA_ARGS__)
#define tt_mark(...) TT_SPAN_(TT_MARK, tt_mark, __VA_ARGS__)
#define tt_value(...) TT_SPAN_(TT_VALUE, tt_value, __VA_ARGS__)

TT_INLINE_ void tt_event_if_wanted_(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site,
                                    uint64_t arg)
{
    if (tt_wanted(type))
        tt_event(type, vp, unit, name, site, arg);
}
#define tt_event(...) tt_event_if_wanted_(__VA_ARGS__)

#else /* TICKTRAIL_DISABLE */

#define tt_begin tt_skip_span_
#define tt_end tt_skip_span_
#define tt_mark tt_skip_span_
#define tt_value tt_skip_span_
#define tt_event tt_skip_event_

TT_INLINE_ tt_name_t tt_name(const char *text)
{
    (void)text;
    return 0;
}

TT_INLINE_ uint64_t tt_vp_new(void)
{
    return 0;
}

TT_INLINE_ int tt_wanted(tt_event_type_t type)
{
    (void)type;
    return 0;
}

TT_INLINE_ int tt_annotate(const char *key, const char *value)
{
    (void)key, (void)value;
    return 0;
}

TT_INLINE_ void tt_snapshot(const char *reason)
{
    (void)reason;
}

TT_INLINE_ int tt_record_cpu_time(void)
{
    return 0;
}

TT_INLINE_ int tt_counters_read(tt_counters_t *counters)
{
    (void)counters;
    return 0;
}

#endif /* TICKTRAIL_DISABLE */

#ifdef __cplusplus
}
#endif

#endif
