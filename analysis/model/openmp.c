/* The OpenMP adapter: each task is a VP, and a thread with none to run is waiting. This follows each team from the
 * `omp.parallel` of the task that starts it, through its loops and barriers, until that task is woken. */
#include "analysis/model/team.h"

static const term_t terms[] = {{"omp.lock", ROLE_LOCK},
                               {"omp.critical", ROLE_LOCK},
                               {"omp.atomic", ROLE_LOCK},
                               {"omp.barrier", ROLE_BARRIER},
                               {"omp.parallel", ROLE_FORK_TEAM},
                               {"omp.task_end", ROLE_TASK_END},
                               {"omp.loop.", ROLE_LOOP},
                               {"omp.inlined_loop", ROLE_INLINED_LOOP},
                               {"omp.no_loop", ROLE_NO_LOOP},
                               {"omp.", ROLE_OTHER},
                               {0}};

const interpreter_t openmp_interpreter = {"adapter.openmp", terms, .gaps_are_waits = true, .has_tasks = true};

static const struct {
    const char *name;
    schedule_t schedule;
} schedules[] = {{"omp.inlined_loop", {"static", .is_inferred = true}},
                 {"omp.loop.static", {.kind = "static"}},
                 {"omp.loop.dynamic", {"dynamic", .is_handed_out = true}},
                 {"omp.loop.guided", {"guided", .is_handed_out = true}},
                 {"omp.loop.auto", {"auto", .is_handed_out = true}},
                 {"omp.loop.runtime.static", {"static", .is_set_at_run_time = true}},
                 {"omp.loop.runtime.dynamic", {"dynamic", .is_handed_out = true, .is_set_at_run_time = true}},
                 {"omp.loop.runtime.guided", {"guided", .is_handed_out = true, .is_set_at_run_time = true}},
                 {"omp.loop.runtime.auto", {"auto", .is_handed_out = true, .is_set_at_run_time = true}}};

/* NULL if it names none. */
static const schedule_t *schedule_named(model_t *model, uint32_t name)
{
    const schedule_t **const known = VECTOR_AT(&model->schedules, name);
    for (size_t i = 0; !*known && i < sizeof schedules / sizeof *schedules; i++)
        if (strcmp(schedules[i].name, input_name(model->input, name)) == 0)
            *known = &schedules[i].schedule;
    return *known;
}

const openmp_t *model_openmp(const model_t *model)
{
    return &model->openmp;
}

bool frame_is_in_libgomp(const site_t *frame)
{
    return frame->module && strncmp(frame->module, "libgomp", strlen("libgomp")) == 0;
}

static uint64_t clock_of(const thread_t *thread)
{
    return thread->work_ns + thread->chain_lead;
}

/* Since its last reading, a thread is taken to have been on the CPU as much as before. */
static uint64_t clock_now(const model_t *model, const thread_t *thread)
{
    const uint64_t ns = thread->phase == PHASE_WORK ? elapsed(thread->since, model->now) : 0;
    const double on_cpu = (double)(thread->work_ns + 1) / (double)(thread->work_ns + thread->off_cpu_ns + 1);
    return clock_of(thread) + (uint64_t)((double)ns * on_cpu);
}

/* The lead wraps. */
static void set_clock(thread_t *thread, uint64_t clock)
{
    thread->chain_lead = clock - thread->work_ns;
}

/* The team that the thread works in, if any. */
static team_t *team_of(const run_state_t *run, const thread_t *thread)
{
    team_t *const team = map_find(&run->teams, thread->team, 0);
    return team && thread->member < team->members.count && team->members.items[thread->member].thread == thread->key
               ? team
               : NULL;
}

static void start_share(team_t *team, member_t *member, thread_t *thread)
{
    *member = (member_t){.vp = member->vp,
                         .thread = thread->key,
                         .useful_ns = member->useful_ns,
                         .work_at_start = thread->work_ns,
                         .clock_at_start = team->clock};
    set_clock(thread, team->clock);
}

static void begin_loop(run_state_t *run, team_t *team, thread_t *thread, const event_t *event)
{
    const schedule_t *const schedule = schedule_named(run->model, event->name);
    uint32_t index = 0;
    while (index < team->loop_count &&
           (team->loops[index].site != event->site || team->loops[index].schedule != schedule))
        index++;
    team->has_other_work |= index == PHASE_LOOPS || !schedule;
    if (index == PHASE_LOOPS || !schedule)
        return;
    if (index == team->loop_count)
        team->loops[team->loop_count++] = (phase_loop_t){event->site, event->name, schedule, event->arg, 0};
    team->loops[index].count += thread->member == 0;
    member_t *const member = &team->members.items[thread->member];
    member->loop = index + 1;
    member->work_at_entry = thread->work_ns;
    member->off_cpu_at_entry = thread->off_cpu_ns;
}

/* Where the adapter did not measure the tail, all of the time off the CPU is taken to have been in it. */
static void end_loop(const model_t *model, team_t *team, const thread_t *thread, uint64_t tail_ns)
{
    member_t *const member = &team->members.items[thread->member];
    if (!member->loop)
        return;
    if (++member->loops_ended > team->dry_loops) {
        team->dry_loops = member->loops_ended;
        team->dry_at = model->now;
    }
    if (!tail_ns)
        tail_ns = elapsed(team->dry_at + thread->off_cpu_ns - member->off_cpu_at_entry, model->now);
    share_t *const share = &member->shares[member->loop - 1];
    const uint64_t work_ns = thread->work_ns - member->work_at_entry;
    const uint64_t lead_in_ns = elapsed(member->clock_at_start + member->accounted_ns + work_ns, clock_of(thread));
    share->lead_in_ns += lead_in_ns;
    share->work_ns += work_ns;
    share->tail_ns += min_u64(tail_ns, work_ns);
    member->accounted_ns += lead_in_ns + work_ns;
    member->loop = 0;
}

static void next_phase(run_state_t *run, team_t *team)
{
    for (size_t i = 0; i < team->members.count; i++) {
        member_t *const member = &team->members.items[i];
        const thread_t *const thread = map_find(&run->threads, member->thread, 0);
        member->work_ns = thread ? elapsed(member->work_at_start, thread->work_ns) : 0;
        member->rest_ns = thread ? elapsed(member->clock_at_start + member->accounted_ns, clock_of(thread)) : 0;
    }
    if (team->members.count) {
        team->clock += phase_close(run, team, max_u64(1, elapsed(team->depth, run->teams.count)));
        team->phase_start = run->model->now;
    }
    for (size_t i = 0; i < team->members.count; i++) {
        thread_t *const thread = map_find(&run->threads, team->members.items[i].thread, 0);
        if (thread)
            start_share(team, &team->members.items[i], thread);
    }
    team->loop_count = 0;
    team->dry_loops = team->settled = 0;
    team->inlined.schedule = NULL;
    team->has_other_work = false;
}

/* Counts the phases that are over. */
static void add_region(const run_state_t *run, const team_t *team)
{
    const uint64_t total_ns = elapsed(team->start, team->phase_start);
    if (!total_ns || !team->members.count)
        return;
    uint64_t sum_ns = 0, most_ns = 0;
    for (size_t i = 0; i < team->members.count; i++) {
        const uint64_t ns = min_u64(team->members.items[i].useful_ns, total_ns);
        sum_ns += ns;
        most_ns = max_u64(most_ns, ns);
    }
    region_sums_t *const sums = map_get(&run->model->openmp.regions, team->site, 0);
    sums->count++;
    sums->total_ns += total_ns;
    sums->mean_ns += sum_ns / team->members.count;
    sums->most_ns += most_ns;
    sums->chain_ns += max_u64(most_ns, min_u64(team->chain_ns, total_ns));
    sums->skew_ns += team->skew_ns;
    sums->threads = (uint32_t)max_u64(sums->threads, team->members.count);
}

static void start_team(run_state_t *run, thread_t *thread, const event_t *event)
{
    const team_t *const outer = team_of(run, thread);
    run->teams.value_size = sizeof(team_t);
    team_t *const team = map_get(&run->teams, event->vp, 0);
    add_region(run, team); /* one whose end was filtered out */
    VECTOR_FREE(&team->members);
    *team = (team_t){.outer_team = thread->team,
                     .outer_member = thread->member,
                     .depth = outer && outer != team ? outer->depth + 1 : 0,
                     .site = event->site,
                     .start = run->model->now,
                     .clock = clock_of(thread)};
}

static void end_team(run_state_t *run, team_t *team, thread_t *thread, uint64_t id)
{
    next_phase(run, team);
    add_region(run, team);
    thread->team = team->outer_team;
    thread->member = team->outer_member;
    VECTOR_FREE(&team->members);
    map_remove(&run->teams, id, 0);
}

void openmp_finish(run_state_t *run)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->teams, entry));) {
        team_t *const team = entry->value;
        add_region(run, team);
        VECTOR_FREE(&team->members);
    }
    map_free(&run->teams);
}

static void on_create(run_state_t *run, team_t *own, thread_t *thread, vp_t *vp, uint64_t creator)
{
    team_t *const team = map_find(&run->teams, creator, 0);
    if (team) {
        thread->team = creator;
        thread->member = (uint32_t)team->members.count;
        VECTOR_PUSH(&team->members, (member_t){.vp = vp->id});
        start_share(team, VECTOR_LAST(&team->members), thread);
    } else if (own) {
        own->has_other_work = true;
        vp->chain = clock_now(run->model, thread);
    }
}

/* The waker's clock may be an estimate, or another team's. No wait can have been worth more than it lasted. */
static void follow_waker(const run_state_t *run, const team_t *team, vp_t *vp, uint64_t id)
{
    const vp_t *const waker = map_find(&run->vps, id, 0);
    uint64_t clock = !waker ? team->settled : waker->thread ? clock_now(run->model, waker->thread) : waker->chain;
    if (vp->ended_at != NOT_MEASURED)
        clock = min_u64(clock, vp->chain + elapsed(vp->ended_at, run->model->now));
    vp->chain = max_u64(vp->chain, clock);
}

static void on_team_event(run_state_t *run, team_t *team, thread_t *thread, vp_t *vp, const event_t *event)
{
    member_t *const member = &team->members.items[thread->member];
    const bool at_barrier =
        vp->id == member->vp && vp->last_role == ROLE_BARRIER &&
        interpreter_of(run->model, labels_get(&run->model->labels, vp->last_label)->name) == &openmp_interpreter;
    if (event->type == TT_WORK_START) {
        set_clock(thread, max_u64(clock_of(thread), vp->chain));
    } else if (event->type == TT_WORK_END) {
        vp->chain = at_barrier ? 0 : clock_of(thread);
        team->settled = max_u64(team->settled, clock_of(thread));
        member->has_arrived |= at_barrier;
        if (at_barrier) /* from a loop that was cancelled */
            end_loop(run->model, team, thread, 0);
    } else if (event->type == TT_UNBLOCK && at_barrier) {
        if (member->has_arrived) /* it is the first to leave */
            next_phase(run, team);
    } else if (event->type != TT_VP_CREATE && event->arg) {
        follow_waker(run, team, vp, event->arg);
        if (vp->thread == thread)
            set_clock(thread, max_u64(clock_of(thread), vp->chain));
    }
}

void openmp_follow(run_state_t *run, thread_t *thread, const event_t *event)
{
    const tt_event_type_t type = event->type;
    if (type == TT_WORK_END && role_of(run->model, event->name) == ROLE_FORK_TEAM && event->vp) {
        start_team(run, thread, event);
        return;
    }
    const bool matters =
        type == TT_WORK_START || type == TT_WORK_END || type == TT_VP_CREATE || type == TT_UNBLOCK || type == TT_DEPEND;
    vp_t *const vp = matters && run->teams.count ? map_find(&run->vps, event->vp, 0) : NULL;
    if (!vp)
        return;
    team_t *const own = team_of(run, thread), *const led = type == TT_UNBLOCK ? map_find(&run->teams, vp->id, 0) : NULL;
    if (led)
        end_team(run, led, thread, vp->id);
    else if (type == TT_VP_CREATE)
        on_create(run, own, thread, vp, event->arg);
    else if (own)
        on_team_event(run, own, thread, vp, event);
}

bool openmp_take_loop(run_state_t *run, thread_t *thread, const event_t *event)
{
    const role_t role = role_of(run->model, event->name);
    if (!role_is_of_loop(role))
        return false;
    team_t *const team = team_of(run, thread);
    if (!team)
        return true;
    if (role == ROLE_NO_LOOP) {
        team->has_other_work = true;
    } else if (role == ROLE_INLINED_LOOP) {
        team->inlined = (phase_loop_t){event->site ? event->site : team->site, event->name,
                                       schedule_named(run->model, event->name), 0, 1};
    } else {
        thread_advance(run, thread, event, 0);
        end_loop(run->model, team, thread, event->type == TT_END ? event->arg : 0);
        if (event->type == TT_BEGIN)
            begin_loop(run, team, thread, event);
    }
    return true;
}
