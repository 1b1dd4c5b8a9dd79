/* Judges a team's phase, from one barrier to the next, by how it would run on cores of its own. A thread that is
 * preempted draws fewer chunks of a dynamic loop, which is no fault of the loop's, so those are dealt out again. */
#include "analysis/model/team.h"

/* As a loop's index: none, and the work outside all loops. */
enum { NO_LOOP = PHASE_LOOPS + 1, OUTSIDE = PHASE_LOOPS };

/* Beside other loops, less of the phase's work than this is taken to be their set-up. */
enum { LEAST_INLINED_PERCENT = 10 };

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_MEMBER(member, team)                                                                                      \
    for (member_t *member = (team)->members.items; member < (team)->members.items + (team)->members.count; member++)
/* NOLINTEND(bugprone-macro-parentheses) */

static uint64_t work_in(const team_t *team, const member_t *member, uint32_t loop)
{
    if (loop != OUTSIDE)
        return member->shares[loop].work_ns;
    uint64_t ns = member->work_ns;
    for (uint32_t i = 0; i < team->loop_count; i++)
        ns = elapsed(member->shares[i].work_ns, ns);
    return ns;
}

static uint64_t all_work_in(const team_t *team, uint32_t loop)
{
    uint64_t ns = 0;
    EACH_MEMBER (member, team)
        ns += work_in(team, member, loop);
    return ns;
}

/* Where the members end up if each chunk of `ns` goes to the one that is furthest behind. */
static uint64_t level_after(const team_t *team, uint64_t ns)
{
    for (uint64_t level = UINT64_MAX;;) {
        uint64_t sum = ns, count = 0;
        EACH_MEMBER (member, team) {
            sum += member->simulated_ns <= level ? member->simulated_ns : 0;
            count += member->simulated_ns <= level;
        }
        if (!count || sum / count >= level)
            return level;
        level = sum / count;
    }
}

static void run_loop(team_t *team, uint32_t loop, bool is_evened)
{
    const bool is_handed_out = team->loops[loop].schedule->is_handed_out;
    uint64_t pool_ns = 0;
    EACH_MEMBER (member, team) {
        const share_t *const share = &member->shares[loop];
        member->simulated_ns += share->lead_in_ns;
        member->worked_ns = is_evened ? 0 : is_handed_out ? share->tail_ns : share->work_ns;
        pool_ns += share->work_ns - member->worked_ns;
    }
    const uint64_t level = is_handed_out ? level_after(team, pool_ns) : 0;
    EACH_MEMBER (member, team) {
        member->worked_ns += is_handed_out ? elapsed(member->simulated_ns, level) : pool_ns / team->members.count;
        member->simulated_ns += member->worked_ns;
    }
}

static void start_simulation(team_t *team)
{
    EACH_MEMBER (member, team)
        member->simulated_ns = 0;
}

/* The phase's longest chain, with one loop's work shared evenly. */
static uint64_t simulate(team_t *team, uint32_t evened)
{
    start_simulation(team);
    for (uint32_t loop = 0; loop < team->loop_count; loop++)
        run_loop(team, loop, loop == evened);
    const uint64_t mean_ns = evened == OUTSIDE ? all_work_in(team, OUTSIDE) / team->members.count : 0;
    uint64_t longest = 0;
    EACH_MEMBER (member, team) {
        const uint64_t ns = member->simulated_ns + member->rest_ns;
        longest = max_u64(longest, evened == OUTSIDE ? elapsed(work_in(team, member, OUTSIDE), ns + mean_ns) : ns);
    }
    return longest;
}

/* With the members' `worked_ns` in it. */
static loop_sums_t *add_execution(const run_state_t *run, const team_t *team, const phase_loop_t *loop, uint32_t index)
{
    openmp_loop_t *const row = map_get(&run->model->openmp.loops, (uint64_t)team->site << 32 | loop->site,
                                       (uint64_t)run->index << 32 | loop->name);
    *row = (openmp_loop_t){run->index, team->site, loop->site, loop->schedule, loop->chunk, row->sums};
    uint64_t most_ns = 0;
    EACH_MEMBER (member, team)
        most_ns = max_u64(most_ns, member->worked_ns);
    const uint64_t work_ns = all_work_in(team, index);
    row->sums.count += loop->count;
    row->sums.work_ns += work_ns;
    row->sums.mean_ns += work_ns / team->members.count;
    row->sums.most_ns += most_ns;
    return &row->sums;
}

uint64_t phase_close(run_state_t *run, team_t *team, uint64_t peers)
{
    loop_sums_t *sums[OUTSIDE + 1] = {0};
    uint64_t work_ns = 0, measured_ns = 0;
    EACH_MEMBER (member, team) {
        member->useful_ns += work_in(team, member, OUTSIDE);
        work_ns += member->work_ns;
        measured_ns = max_u64(measured_ns, member->accounted_ns + member->rest_ns);
    }
    start_simulation(team);
    for (uint32_t loop = 0; loop < team->loop_count && work_ns; loop++) {
        run_loop(team, loop, false);
        sums[loop] = add_execution(run, team, &team->loops[loop], loop);
        EACH_MEMBER (member, team)
            member->useful_ns += member->worked_ns;
    }
    if (team->inlined.schedule && !team->has_other_work &&
        all_work_in(team, OUTSIDE) > work_ns / 100 * LEAST_INLINED_PERCENT) {
        EACH_MEMBER (member, team)
            member->worked_ns = work_in(team, member, OUTSIDE);
        sums[OUTSIDE] = add_execution(run, team, &team->inlined, OUTSIDE);
    }
    const uint64_t chain_ns = simulate(team, NO_LOOP);
    for (uint32_t loop = 0; loop <= OUTSIDE; loop++) {
        if (!sums[loop])
            continue;
        sums[loop]->phase_work_ns += work_ns;
        sums[loop]->phase_ns += chain_ns / peers;
        sums[loop]->evened_ns += min_u64(simulate(team, loop), chain_ns) / peers;
    }
    team->chain_ns += chain_ns;
    team->skew_ns += elapsed(chain_ns, measured_ns);
    return chain_ns;
}
