#include "runtime/adapters/openmp/loops.h"

#include "base/minmax.h"
#include "runtime/adapters/openmp/callbacks.h"

#include <pthread.h>

/* In a shorter loop, reading the other threads' CPU time would cost too much. */
enum { LONG_LOOP_NS = 1000000 };

PER_THREAD struct loop announced_loop;

void omp_get_schedule(unsigned *kind, int *chunk);

/* This thread's, if there are others to share with and anybody listens. */
static struct task *sharing_member(void)
{
    struct task *const member = task_member();
    return member && member->share->team_size > 1 && tt_adapter_thread_.running == member->vp &&
                   tt_wanted(TT_WORK_START)
               ? member
               : NULL;
}

static void mark(struct request *name, const void *site)
{
    tt_event(TT_MARK, 0, TT_NO_UNIT, request_name(name), site, 0);
}

void loops_size_asked(const void *site)
{
    const struct task *const member = sharing_member();
    if (!member || !member->share->leads || !member->team->is_gccs || member->team->has_inlined_loops ||
        member->share->name)
        return;
    member->team->has_inlined_loops = true;
    mark(REQUEST("omp.inlined_loop"), member->share->resumes_at ? member->share->resumes_at : site);
}

void loops_next_phase(struct task *member)
{
    if (member->share->leads && member->team->has_inlined_loops && sharing_member())
        mark(REQUEST("omp.inlined_loop"), member->share->resumes_at);
}

static tt_name_t name_of(enum schedule schedule, bool is_set_at_run_time)
{
    static struct request names[2][SCHEDULE_RUNTIME] = {{{0},
                                                         {.text = "omp.loop.static"},
                                                         {.text = "omp.loop.dynamic"},
                                                         {.text = "omp.loop.guided"},
                                                         {.text = "omp.loop.auto"}},
                                                        {{0},
                                                         {.text = "omp.loop.runtime.static"},
                                                         {.text = "omp.loop.runtime.dynamic"},
                                                         {.text = "omp.loop.runtime.guided"},
                                                         {.text = "omp.loop.runtime.auto"}}};
    return request_name(&names[is_set_at_run_time][schedule]);
}

static struct loop as_set_at_run_time(struct loop loop)
{
    const unsigned monotonic = 1u << 31;
    unsigned kind;
    int chunk;
    NEXT(omp_get_schedule)(&kind, &chunk);
    kind &= ~monotonic;
    /* libomp's own kinds hand work out as it is needed. */
    return (struct loop){loop.site, kind && kind < SCHEDULE_RUNTIME ? kind : SCHEDULE_DYNAMIC, chunk};
}

static void begin_share(struct task *member, struct loop loop)
{
    struct share *const share = member->share;
    const bool is_set_at_run_time = loop.schedule == SCHEDULE_RUNTIME;
    if (is_set_at_run_time)
        loop = as_set_at_run_time(loop);
    share->name = name_of(loop.schedule, is_set_at_run_time);
    share->began_ns = loop.schedule == SCHEDULE_STATIC ? 0 : host_now_ns();
    if (share->began_ns && pthread_getcpuclockid(pthread_self(), &share->cpu_clock) == 0) {
        atomic_store_explicit(&share->cpu_ns_when_dry, 0, memory_order_relaxed);
        atomic_store_explicit(&share->drawing_from, ++share->drawn_loops, memory_order_release);
    }
    tt_event(TT_BEGIN, 0, TT_NO_UNIT, share->name, loop.site, loop.chunk > 0 ? (uint64_t)loop.chunk : 0);
}

/* The CPU time that the member has used since the first one found no more to take; 0 if that is not known. Wall time
 * would not tell a long last chunk from a thread that was preempted in a short one. */
static uint64_t measure_tail(struct task *member)
{
    struct share *const share = member->share;
    const uint32_t loop = atomic_exchange(&share->drawing_from, 0);
    uint32_t dry = member->team->dry_loops;
    if (dry >= loop || !atomic_compare_exchange_strong(&member->team->dry_loops, &dry, loop)) {
        const uint64_t then = share->cpu_ns_when_dry;
        return then ? elapsed(then, host_clock_ns(share->cpu_clock)) : 0;
    }
    if (host_now_ns() - share->began_ns >= LONG_LOOP_NS)
        for (struct task *other = member->team->members; other; other = other->next_member)
            if (other->share->drawing_from == loop)
                other->share->cpu_ns_when_dry = host_clock_ns(other->share->cpu_clock);
    return 0;
}

static void end_share(struct task *member)
{
    const uint64_t tail_ns = member->share->began_ns ? measure_tail(member) : 0;
    tt_event(TT_END, 0, TT_NO_UNIT, member->share->name, NULL, tail_ns);
    member->share->name = 0;
}

void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *data, uint64_t count,
             const void *address)
{
    (void)parallel, (void)data, (void)count, (void)address;
    struct task *const member = kind == ompt_work_taskloop || task_out_of_memory() ? NULL : sharing_member();
    if (!member)
        return;
    /* A loop that was cancelled has no end of its own. */
    if (member->share->name)
        end_share(member);
    if (endpoint != ompt_scope_begin || kind == ompt_work_single_other)
        return;
    const struct loop loop = announced_loop.schedule ? announced_loop : member->team->loop;
    if (kind == ompt_work_loop && loop.schedule)
        begin_share(member, loop);
    else if (member->team->is_gccs)
        mark(REQUEST("omp.no_loop"), NULL);
}

/* libomp's sched_type, which compilers pass. */
static struct loop loop_of(const void *site, int32_t type, int64_t chunk)
{
    enum { MODIFIERS = 3 << 29, FIRST = 33, VARIANTS = 32 /* ordered ones, and so on */ };
    static const struct loop kinds[VARIANTS] = {[33 - FIRST] = {.schedule = SCHEDULE_STATIC, .chunk = 1},
                                                [34 - FIRST] = {.schedule = SCHEDULE_STATIC},
                                                [35 - FIRST] = {.schedule = SCHEDULE_DYNAMIC, .chunk = 1},
                                                [36 - FIRST] = {.schedule = SCHEDULE_GUIDED, .chunk = 1},
                                                [37 - FIRST] = {.schedule = SCHEDULE_RUNTIME},
                                                [38 - FIRST] = {.schedule = SCHEDULE_AUTO},
                                                [45 - FIRST] = {.schedule = SCHEDULE_STATIC},
                                                [46 - FIRST] = {.schedule = SCHEDULE_GUIDED},
                                                [47 - FIRST] = {.schedule = SCHEDULE_RUNTIME}};
    const struct loop *const kind = &kinds[(uint32_t)((type & ~MODIFIERS) - FIRST) % VARIANTS];
    return (struct loop){site, kind->schedule, kind->chunk ? chunk : 0};
}

/* The calls with which clang starts a loop. */
#define LOOP_CALLS(suffix, type)                                                                                       \
    EXPORT void __kmpc_for_static_init_##suffix(void *location, int32_t thread, int32_t schedule, void *is_last,       \
                                                void *first, void *last, void *stride, type step, type chunk)          \
    {                                                                                                                  \
        announced_loop = loop_of(CALLER, schedule, chunk);                                                             \
        NEXT(__kmpc_for_static_init_##suffix)(location, thread, schedule, is_last, first, last, stride, step, chunk);  \
        announced_loop.schedule = SCHEDULE_NONE;                                                                       \
    }                                                                                                                  \
    EXPORT void __kmpc_dispatch_init_##suffix(void *location, int32_t thread, int32_t schedule, type first, type last, \
                                              type step, type chunk)                                                   \
    {                                                                                                                  \
        announced_loop = loop_of(CALLER, schedule, chunk);                                                             \
        NEXT(__kmpc_dispatch_init_##suffix)(location, thread, schedule, first, last, step, chunk);                     \
        announced_loop.schedule = SCHEDULE_NONE;                                                                       \
    }

LOOP_CALLS(4, int32_t)
LOOP_CALLS(4u, int32_t)
LOOP_CALLS(8, int64_t)
LOOP_CALLS(8u, int64_t)
