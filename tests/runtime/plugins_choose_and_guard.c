/* Assigners and languages of a program's own. */
#include "tests/runtime/support.h"

#include <sched.h>

/* Runs the ready VP with the largest argument. */
static void keep(void *state, tt_vp_t *vp, unsigned core)
{
    CHECK(core < tt_core_count());
    tt_queue_push(state, vp);
}

static tt_vp_t *take_largest(void *state, unsigned core, unsigned slot)
{
    (void)core, (void)slot;
    tt_queue_t *const queue = state;
    tt_vp_t *best = tt_queue_pop(queue);
    for (size_t left = queue->length; left > 0; left--) {
        tt_vp_t *const vp = tt_queue_pop(queue);
        const bool is_better = (intptr_t)tt_vp_arg(vp) > (intptr_t)tt_vp_arg(best);
        tt_queue_push(queue, is_better ? best : vp);
        best = is_better ? vp : best;
    }
    return best;
}

static intptr_t order;

static void *note_order(void *arg)
{
    tt_yield();
    order = order * 10 + (intptr_t)arg;
    return NULL;
}

static void *start_out_of_order(void *arg)
{
    for (intptr_t i = 1; i < 7; i++)
        tt_thread_detach(start(note_order, (void *)(i * 3 % 7)));
    return arg;
}

static void the_programs_assigner_decides(void)
{
    tt_queue_t queue = {0};
    const tt_assigner_t by_priority = {.ready = keep, .assign = take_largest, .state = &queue};
    CHECK_EQ(tt_run(&(tt_config_t){.cores = 1, .slots = 1, .assigner = &by_priority}, start_out_of_order, (void *)9),
             0);
    CHECK_EQ(order, 654321);
}

/* A language whose VPs run on the last core only. */
static tt_vp_t *take_on_last_core(void *state, unsigned core, unsigned slot)
{
    (void)slot;
    return core == tt_core_count() - 1 ? tt_queue_pop(state) : NULL;
}

static tt_queue_t bound_queue;
static const tt_assigner_t on_last_core = {.ready = keep, .assign = take_on_last_core, .state = &bound_queue};
static const tt_language_t bound = {.assigner = &on_last_core};
static tt_barrier_t barrier;
static atomic_int bound_cpu;

static void *stay_put(void *arg)
{
    CHECK(tt_vp_language(tt_vp_self()) == &bound && *(int *)tt_vp_data(tt_vp_self()) == 42);
    for (int round = 0; round < 50; round++) {
        const int before = atomic_exchange(&bound_cpu, sched_getcpu());
        CHECK(before == -1 || before == sched_getcpu());
        tt_barrier_wait(&barrier);
    }
    return arg;
}

static int handle_bind(const tt_request_t *request)
{
    tt_vp_t *const vp = tt_vp_create(request, &bound, stay_put, NULL, NULL, 0);
    CHECK(vp && *(int *)tt_vp_data(vp) == 0);
    *(int *)tt_vp_data(vp) = 42;
    return 7;
}

static void *a_languages_assigner_serves_its_own_vps(void *arg)
{
    static tt_request_type_t bind = {.name = "bound.create", .handler = handle_bind};
    bound_cpu = -1;
    tt_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(tt_request(&bind, NULL, NULL, NULL, NULL), 7);
    for (int round = 0; round < 50; round++) {
        sleep_for(round % 5 * 50000);
        tt_barrier_wait(&barrier);
    }
    return arg;
}

/* Plain, sequential code over two objects, named in either order or twice. */
static intptr_t accounts[3];

static int handle_transfer(const tt_request_t *request)
{
    --*(volatile intptr_t *)request->object;
    ++*(volatile intptr_t *)request->other;
    return 0;
}

static void *transfer_around(void *arg)
{
    static tt_request_type_t transfer = {.name = "bank.transfer", .handler = handle_transfer};
    for (intptr_t i = (intptr_t)arg, end = i + (UNDER_TSAN ? 900 : 45000); i < end; i++)
        tt_request(&transfer, &accounts[i % 3], &accounts[i / 3 % 3], NULL, NULL);
    return NULL;
}

static void *handlers_of_one_object_never_overlap(void *arg)
{
    run_threads(4, transfer_around);
    CHECK(accounts[0] == 0 && accounts[1] == 0 && accounts[2] == 0);
    return arg;
}

static void *what_later_versions_may_use_is_refused(void *arg)
{
    static tt_request_type_t newer = {.name = "bank.transfer", .handler = handle_transfer, .flags = 4};
    CHECK_EQ(tt_request(&newer, NULL, NULL, NULL, NULL), EINVAL);
    return arg;
}

int main(void)
{
    const tt_assigner_t newer = {.ready = keep, .assign = take_largest, .reserved[4] = 1};
    CHECK_EQ(tt_run(&(tt_config_t){.assigner = &newer}, identity, NULL), EINVAL);
    CHECK_EQ(tt_run(NULL, what_later_versions_may_use_is_refused, NULL), 0);
    the_programs_assigner_decides();
    RUN_EVERY_WAY(a_languages_assigner_serves_its_own_vps);
    RUN_EVERY_WAY(handlers_of_one_object_never_overlap);
    return 0;
}
