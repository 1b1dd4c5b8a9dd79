/* gcc's calls that start a region. They have no source line of their own, but the function that gcc outlines has. */
#include "runtime/adapters/openmp/libgomp.h"
#include "runtime/adapters/openmp/loops.h"

typedef void body_t(void *data);

static PER_THREAD struct loop region;

struct loop libgomp_region(void)
{
    return region;
}

EXPORT void GOMP_parallel(body_t *body, void *data, unsigned threads, unsigned flags)
{
    region = (struct loop){.site = OUTLINED(body)};
    NEXT(GOMP_parallel)(body, data, threads, flags);
    tt_keep_frame_();
}

EXPORT unsigned GOMP_parallel_reductions(body_t *body, void *data, unsigned threads, unsigned flags)
{
    region = (struct loop){.site = OUTLINED(body)};
    const unsigned size = NEXT(GOMP_parallel_reductions)(body, data, threads, flags);
    tt_keep_frame_();
    return size;
}

EXPORT void GOMP_parallel_sections(body_t *body, void *data, unsigned threads, unsigned count, unsigned flags)
{
    region = (struct loop){.site = OUTLINED(body)};
    NEXT(GOMP_parallel_sections)(body, data, threads, count, flags);
    tt_keep_frame_();
}

#define CHUNKED(name, schedule)                                                                                        \
    EXPORT void name(body_t *body, void *data, unsigned threads, long start, long end, long step, long chunk,          \
                     unsigned flags)                                                                                   \
    {                                                                                                                  \
        region = (struct loop){OUTLINED(body), schedule, chunk};                                                       \
        NEXT(name)(body, data, threads, start, end, step, chunk, flags);                                               \
        tt_keep_frame_();                                                                                              \
    }

#define AT_RUNTIME(name)                                                                                               \
    EXPORT void name(body_t *body, void *data, unsigned threads, long start, long end, long step, unsigned flags)      \
    {                                                                                                                  \
        region = (struct loop){OUTLINED(body), SCHEDULE_RUNTIME, 0};                                                   \
        NEXT(name)(body, data, threads, start, end, step, flags);                                                      \
        tt_keep_frame_();                                                                                              \
    }

CHUNKED(GOMP_parallel_loop_dynamic, SCHEDULE_DYNAMIC)
CHUNKED(GOMP_parallel_loop_nonmonotonic_dynamic, SCHEDULE_DYNAMIC)
CHUNKED(GOMP_parallel_loop_guided, SCHEDULE_GUIDED)
CHUNKED(GOMP_parallel_loop_nonmonotonic_guided, SCHEDULE_GUIDED)
AT_RUNTIME(GOMP_parallel_loop_runtime)
AT_RUNTIME(GOMP_parallel_loop_nonmonotonic_runtime)
AT_RUNTIME(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

EXPORT int omp_get_num_threads(void)
{
    loops_size_asked(CALLER);
    return NEXT(omp_get_num_threads)();
}
