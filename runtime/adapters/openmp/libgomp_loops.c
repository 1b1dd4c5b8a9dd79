/* gcc's calls for loops, where libomp's versions of them give another result than libgomp's. */
#include "runtime/adapters/common/host.h"
#include "runtime/adapters/openmp/libgomp.h"

typedef unsigned long long ull;

/* The interface that clang compiles to. Its bounds are inclusive. */
enum schedule {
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
void __kmpc_dispatch_init_8(const struct location *, int32_t thread, enum schedule, long first, long last, long step,
                            long chunk);
void __kmpc_dispatch_init_8u(const struct location *, int32_t thread, enum schedule, ull first, ull last,
                             long long step, long long chunk);
bool GOMP_loop_dynamic_next(long *from, long *to);
bool GOMP_loop_ull_dynamic_next(ull *from, ull *to);

static bool start_unsigned(enum schedule schedule, bool up, ull start, ull end, ull step, ull chunk, ull *from, ull *to)
{
    if (up ? start >= end : start <= end)
        return false;
    const int32_t thread = NEXT(__kmpc_global_thread_num)(&nowhere);
    NEXT(__kmpc_dispatch_init_8u)
    (&nowhere, thread, schedule, start, up ? end - 1 : end + 1, (long long)step, (long long)chunk);
    return NEXT(GOMP_loop_ull_dynamic_next)(from, to);
}

/* libomp runs no iteration at all of an unsigned loop that counts down. */
#define CHUNKED(name, schedule)                                                                                        \
    EXPORT bool name(bool up, ull start, ull end, ull step, ull chunk, ull *from, ull *to)                             \
    {                                                                                                                  \
        return (up && (schedule) != ORDERED_STATIC_CHUNKS) || !libomp_is_preloaded()                                   \
                   ? NEXT(name)(up, start, end, step, chunk, from, to)                                                 \
                   : start_unsigned(schedule, up, start, end, step, chunk, from, to);                                  \
    }

#define AT_RUNTIME(name, schedule)                                                                                     \
    EXPORT bool name(bool up, ull start, ull end, ull step, ull *from, ull *to)                                        \
    {                                                                                                                  \
        return up || !libomp_is_preloaded() ? NEXT(name)(up, start, end, step, from, to)                               \
                                            : start_unsigned(schedule, up, start, end, step, 0, from, to);             \
    }

CHUNKED(GOMP_loop_ull_dynamic_start, DYNAMIC)
CHUNKED(GOMP_loop_ull_nonmonotonic_dynamic_start, DYNAMIC)
CHUNKED(GOMP_loop_ull_guided_start, GUIDED)
CHUNKED(GOMP_loop_ull_nonmonotonic_guided_start, GUIDED)
CHUNKED(GOMP_loop_ull_ordered_static_start, chunk ? ORDERED_STATIC_CHUNKS : ORDERED_STATIC)
CHUNKED(GOMP_loop_ull_ordered_dynamic_start, ORDERED_DYNAMIC)
CHUNKED(GOMP_loop_ull_ordered_guided_start, ORDERED_GUIDED)
AT_RUNTIME(GOMP_loop_ull_runtime_start, RUNTIME)
AT_RUNTIME(GOMP_loop_ull_nonmonotonic_runtime_start, RUNTIME)
AT_RUNTIME(GOMP_loop_ull_maybe_nonmonotonic_runtime_start, RUNTIME)
AT_RUNTIME(GOMP_loop_ull_ordered_runtime_start, ORDERED_RUNTIME)

/* It also ignores the chunk size of an ordered static loop. */
EXPORT bool GOMP_loop_ordered_static_start(long start, long end, long step, long chunk, long *from, long *to)
{
    if (!chunk || !libomp_is_preloaded() || (step > 0 ? start >= end : start <= end))
        return NEXT(GOMP_loop_ordered_static_start)(start, end, step, chunk, from, to);
    const int32_t thread = NEXT(__kmpc_global_thread_num)(&nowhere);
    NEXT(__kmpc_dispatch_init_8)
    (&nowhere, thread, ORDERED_STATIC_CHUNKS, start, end + (step > 0 ? -1 : 1), step, chunk);
    return NEXT(GOMP_loop_dynamic_next)(from, to);
}
