/* gcc's calls that start a loop. They tell its schedule, and libomp's versions of some give another result than
 * libgomp's. */
#include "runtime/adapters/openmp/libgomp.h"
#include "runtime/adapters/openmp/loops.h"

typedef unsigned long long ull;

/* The interface that clang compiles to. Its bounds are inclusive. */
enum dispatch {
    DYNAMIC = 35,
    GUIDED = 36,
    RUNTIME = 37,
    ORDERED_STATIC_CHUNKS = 65,
    ORDERED_STATIC = 66,
    ORDERED_DYNAMIC = 67,
    ORDERED_GUIDED = 68,
    ORDERED_RUNTIME = 69,
};

static const struct location {
    int32_t reserved[4];
    const char *source;
} nowhere = {.source = ";unknown;unknown;0;0;;"};

int32_t __kmpc_global_thread_num(const struct location *);
void __kmpc_dispatch_init_8(const struct location *, int32_t thread, enum dispatch, long first, long last, long step,
                            long chunk);
void __kmpc_dispatch_init_8u(const struct location *, int32_t thread, enum dispatch, ull first, ull last,
                             long long step, long long chunk);
bool GOMP_loop_dynamic_next(long *from, long *to);
bool GOMP_loop_ull_dynamic_next(ull *from, ull *to);

static bool start_unsigned(enum dispatch schedule, bool up, ull start, ull end, ull step, ull chunk, ull *from, ull *to)
{
    if (up ? start >= end : start <= end)
        return false;
    const int32_t thread = NEXT(__kmpc_global_thread_num)(&nowhere);
    NEXT(__kmpc_dispatch_init_8u)
    (&nowhere, thread, schedule, start, up ? end - 1 : end + 1, (long long)step, (long long)chunk);
    return NEXT(GOMP_loop_ull_dynamic_next)(from, to);
}

static bool started(bool has_chunk)
{
    announced_loop.schedule = SCHEDULE_NONE;
    return has_chunk;
}

/* libomp runs no iteration at all of an unsigned loop that counts down. */
#define UNSIGNED(name, kind, dispatch)                                                                                 \
    EXPORT bool name(bool up, ull start, ull end, ull step, ull chunk, ull *from, ull *to)                             \
    {                                                                                                                  \
        announced_loop = (struct loop){CALLER, kind, (int64_t)chunk};                                                  \
        return started((up && (dispatch) != ORDERED_STATIC_CHUNKS) || !libomp_is_preloaded()                           \
                           ? NEXT(name)(up, start, end, step, chunk, from, to)                                         \
                           : start_unsigned(dispatch, up, start, end, step, chunk, from, to));                         \
    }

#define UNSIGNED_AT_RUNTIME(name, dispatch)                                                                            \
    EXPORT bool name(bool up, ull start, ull end, ull step, ull *from, ull *to)                                        \
    {                                                                                                                  \
        announced_loop = (struct loop){CALLER, SCHEDULE_RUNTIME, 0};                                                   \
        return started(up || !libomp_is_preloaded() ? NEXT(name)(up, start, end, step, from, to)                       \
                                                    : start_unsigned(dispatch, up, start, end, step, 0, from, to));    \
    }

#define SIGNED(name, kind)                                                                                             \
    EXPORT bool name(long start, long end, long step, long chunk, long *from, long *to)                                \
    {                                                                                                                  \
        announced_loop = (struct loop){CALLER, kind, chunk};                                                           \
        return started(NEXT(name)(start, end, step, chunk, from, to));                                                 \
    }

#define SIGNED_AT_RUNTIME(name)                                                                                        \
    EXPORT bool name(long start, long end, long step, long *from, long *to)                                            \
    {                                                                                                                  \
        announced_loop = (struct loop){CALLER, SCHEDULE_RUNTIME, 0};                                                   \
        return started(NEXT(name)(start, end, step, from, to));                                                        \
    }

UNSIGNED(GOMP_loop_ull_dynamic_start, SCHEDULE_DYNAMIC, DYNAMIC)
UNSIGNED(GOMP_loop_ull_nonmonotonic_dynamic_start, SCHEDULE_DYNAMIC, DYNAMIC)
UNSIGNED(GOMP_loop_ull_guided_start, SCHEDULE_GUIDED, GUIDED)
UNSIGNED(GOMP_loop_ull_nonmonotonic_guided_start, SCHEDULE_GUIDED, GUIDED)
UNSIGNED(GOMP_loop_ull_ordered_static_start, SCHEDULE_STATIC, chunk ? ORDERED_STATIC_CHUNKS : ORDERED_STATIC)
UNSIGNED(GOMP_loop_ull_ordered_dynamic_start, SCHEDULE_DYNAMIC, ORDERED_DYNAMIC)
UNSIGNED(GOMP_loop_ull_ordered_guided_start, SCHEDULE_GUIDED, ORDERED_GUIDED)
UNSIGNED_AT_RUNTIME(GOMP_loop_ull_runtime_start, RUNTIME)
UNSIGNED_AT_RUNTIME(GOMP_loop_ull_nonmonotonic_runtime_start, RUNTIME)
UNSIGNED_AT_RUNTIME(GOMP_loop_ull_maybe_nonmonotonic_runtime_start, RUNTIME)
UNSIGNED_AT_RUNTIME(GOMP_loop_ull_ordered_runtime_start, ORDERED_RUNTIME)
SIGNED(GOMP_loop_dynamic_start, SCHEDULE_DYNAMIC)
SIGNED(GOMP_loop_nonmonotonic_dynamic_start, SCHEDULE_DYNAMIC)
SIGNED(GOMP_loop_ordered_dynamic_start, SCHEDULE_DYNAMIC)
SIGNED(GOMP_loop_guided_start, SCHEDULE_GUIDED)
SIGNED(GOMP_loop_nonmonotonic_guided_start, SCHEDULE_GUIDED)
SIGNED(GOMP_loop_ordered_guided_start, SCHEDULE_GUIDED)
SIGNED_AT_RUNTIME(GOMP_loop_runtime_start)
SIGNED_AT_RUNTIME(GOMP_loop_nonmonotonic_runtime_start)
SIGNED_AT_RUNTIME(GOMP_loop_maybe_nonmonotonic_runtime_start)
SIGNED_AT_RUNTIME(GOMP_loop_ordered_runtime_start)

/* It also ignores the chunk size of an ordered static loop. */
EXPORT bool GOMP_loop_ordered_static_start(long start, long end, long step, long chunk, long *from, long *to)
{
    announced_loop = (struct loop){CALLER, SCHEDULE_STATIC, chunk};
    if (!chunk || !libomp_is_preloaded() || (step > 0 ? start >= end : start <= end))
        return started(NEXT(GOMP_loop_ordered_static_start)(start, end, step, chunk, from, to));
    const int32_t thread = NEXT(__kmpc_global_thread_num)(&nowhere);
    NEXT(__kmpc_dispatch_init_8)
    (&nowhere, thread, ORDERED_STATIC_CHUNKS, start, end + (step > 0 ? -1 : 1), step, chunk);
    return started(NEXT(GOMP_loop_dynamic_next)(from, to));
}
