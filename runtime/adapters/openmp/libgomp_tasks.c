/* gcc's calls for tasks, where libomp's versions of them crash or give another result than libgomp's. */
#include "base/minmax.h"
#include "runtime/adapters/common/host.h"
#include "runtime/adapters/openmp/libgomp.h"

#include <string.h>

enum {
    TASK_FLAGS = 1 | 2 | 4 | 16, /* untied, final, mergeable, priority */
    LOOP_COUNTS_UP = 1 << 8,
    LOOP_HAS_GRAIN_SIZE = 1 << 9,
    LOOP_MAY_DEFER = 1 << 10,
    LOOP_HAS_NO_GROUP = 1 << 11,
    LOOP_REDUCES = 1 << 12,
    LOOP_IS_STRICT = 1 << 14,
};

typedef void body_t(void *data);
typedef void copier_t(void *to, void *from);

/* How the data of a taskloop begins. */
struct loop_data {
    uint64_t start, end;
    uintptr_t *reductions;
};

struct piece {
    void *data;
    copier_t *copy;
    size_t size;
    uint64_t bounds[2];
};

void GOMP_taskgroup_start(void);
void GOMP_taskgroup_end(void);
void GOMP_taskgroup_reduction_register(uintptr_t *reductions);
int omp_get_num_threads(void);

static PER_THREAD const void *task_site;

const void *libgomp_task_site(void)
{
    return task_site;
}

EXPORT void GOMP_task(body_t *body, void *data, copier_t *copy, long size, long alignment, bool may_defer,
                      unsigned flags, void **depend, int priority, void *detach);

/* libomp runs an undeferred task on the data as given, which for C++ objects and arrays is not the task's layout. */
static void start_task(const void *site, body_t *body, void *data, copier_t *copy, long size, long alignment,
                       bool may_defer, unsigned flags, void **depend, int priority, void *detach)
{
    const bool must_copy = copy && !may_defer;
    char room[must_copy ? size + alignment : 1];
    if (must_copy) {
        void *const aligned = room + (-(uintptr_t)room & (uintptr_t)(alignment - 1));
        copy(aligned, data);
        data = aligned;
    }
    task_site = site;
    NEXT(GOMP_task)(body, data, must_copy ? NULL : copy, size, alignment, may_defer, flags, depend, priority, detach);
    tt_keep_frame_();
}

EXPORT void GOMP_task(body_t *body, void *data, copier_t *copy, long size, long alignment, bool may_defer,
                      unsigned flags, void **depend, int priority, void *detach)
{
    if (libomp_is_preloaded()) {
        start_task(OUTLINED(body), body, data, copy, size, alignment, may_defer, flags, depend, priority, detach);
    } else {
        task_site = OUTLINED(body);
        NEXT(GOMP_task)(body, data, copy, size, alignment, may_defer, flags, depend, priority, detach);
        tt_keep_frame_();
    }
}

static void copy_piece(void *to, void *from)
{
    const struct piece *const piece = from;
    if (piece->copy)
        piece->copy(to, piece->data);
    else
        memcpy(to, piece->data, piece->size);
    memcpy(to, piece->bounds, sizeof piece->bounds);
}

struct taskloop {
    const void *site;
    body_t *body;
    struct piece piece;
    long alignment;
    unsigned flags;
    uint64_t amount; /* a grain size, a number of tasks, or 0 */
    int priority;
};

static uint64_t task_count(const struct taskloop *loop, uint64_t iterations)
{
    if (!(loop->flags & LOOP_HAS_GRAIN_SIZE))
        return min_u64(loop->amount ? loop->amount : (uint64_t)NEXT(omp_get_num_threads)(), iterations);
    const uint64_t grain = max_u64(loop->amount, 1);
    return loop->flags & LOOP_IS_STRICT ? (iterations - 1) / grain + 1 : max_u64(iterations / grain, 1);
}

/* libomp aborts on a taskloop that counts down, and cuts the others into different pieces. */
static void run_loop(struct taskloop *loop, bool up, bool is_empty, uint64_t start, uint64_t end, uint64_t step)
{
    const struct loop_data *const data = loop->piece.data;
    const bool has_group = !(loop->flags & LOOP_HAS_NO_GROUP), reduces = has_group && loop->flags & LOOP_REDUCES;
    if (is_empty) {
        if (reduces)
            data->reductions[2] = 0; /* tells the caller that there is nothing to combine */
        return;
    }
    task_site = loop->site;
    if (has_group)
        NEXT(GOMP_taskgroup_start)();
    if (reduces)
        NEXT(GOMP_taskgroup_reduction_register)(data->reductions);
    uint64_t left = up ? (end - start - 1) / step + 1 : (start - end - 1) / -step + 1;
    const bool has_exact_grain = loop->flags & LOOP_IS_STRICT && loop->flags & LOOP_HAS_GRAIN_SIZE;
    for (uint64_t tasks = task_count(loop, left); tasks; tasks--) {
        const uint64_t share = has_exact_grain ? min_u64(loop->amount, left) : (left - 1) / tasks + 1;
        loop->piece.bounds[0] = start;
        loop->piece.bounds[1] = start += share * step;
        left -= share;
        start_task(loop->site, loop->body, &loop->piece, copy_piece, (long)loop->piece.size, loop->alignment,
                   loop->flags & LOOP_MAY_DEFER, loop->flags & TASK_FLAGS, NULL, loop->priority, NULL);
    }
    task_site = loop->site;
    if (has_group)
        NEXT(GOMP_taskgroup_end)();
    tt_keep_frame_();
}

#define TASKLOOP(name, type, counts_up)                                                                                \
    EXPORT void name(body_t *body, void *data, copier_t *copy, long size, long alignment, unsigned flags,              \
                     unsigned long amount, int priority, type start, type end, type step)                              \
    {                                                                                                                  \
        struct taskloop loop = {OUTLINED(body), body,    {data, copy, (size_t)size, {0}}, alignment, flags,            \
                                amount,         priority};                                                             \
        const bool up = counts_up;                                                                                     \
        if (libomp_is_preloaded())                                                                                     \
            run_loop(&loop, up, up ? start >= end : start <= end, (uint64_t)start, (uint64_t)end, (uint64_t)step);     \
        else                                                                                                           \
            NEXT(name)(body, data, copy, size, alignment, flags, amount, priority, start, end, step);                  \
    }

TASKLOOP(GOMP_taskloop, long, step > 0)
TASKLOOP(GOMP_taskloop_ull, unsigned long long, (flags & LOOP_COUNTS_UP))
