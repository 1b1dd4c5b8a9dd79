/* The diagnoses of why a program is not faster, by their usual names. */
#include "analysis/summary/rules.h"

/* A stage hands on its results again and again. */
enum { STAGE_WAKES = 8 };

/* The code with the most work on the path: a function if there are samples, and otherwise a site. */
typedef struct {
    const void *id;
    char *words;
    uint64_t path_ns, all_ns, alone_ns;
    const lane_t *lane; /* that did most of it; may be NULL */
    uint64_t lane_ns, lanes_ns;
    role_t role;
} subject_t;

/* On a busy machine the wall time is mostly waiting for cores, which says nothing about the program. Time off-CPU may
 * be such waiting, unless it dwarfs the work. */
static uint64_t preempted_ns(const summary_t *summary)
{
    const uint64_t *const parts = summary->path->ns;
    const bool may_be_preempted = parts[SEGMENT_OFF_CPU] <= 10 * parts[SEGMENT_WORK];
    return (may_be_preempted ? parts[SEGMENT_OFF_CPU] : 0) +
           (summary->totals->has_scheduler ? 0 : parts[SEGMENT_READY]);
}

static char *words_for_holder(const summary_t *summary, const lock_row_t *lock)
{
    const lock_user_t *const holder = lock->holders.count ? &lock->holders.items[0] : NULL;
    const double busiest = share_of(lock->busiest_ns, lock->sampled_ns);
    const bool is_telling = busiest > 0.5 && lock->busiest_ns >= FEW_SAMPLES * summary->totals->period_ns;
    if (!holder || !holder->frame)
        return is_telling ? xprintf("Just before they released it, its holders were mostly in %s%s%s.", lock->busiest,
                                    lock->busiest_caller ? ", called from " : "",
                                    lock->busiest_caller ? lock->busiest_caller->label : "")
                          : xstrdup("Its holders were not recorded.");
    const bool has_callee =
        is_telling && strcmp(lock->busiest, holder->frame->function ? holder->frame->function : "") != 0;
    return xprintf("%s holds it for %s of the %s%s%s.", holder->frame->label,
                   SHARE(fmin(1, share_of(holder->ns, summary->wall_ns))) /* readers overlap */,
                   summary->totals->is_snapshot ? "window" : "run",
                   !has_callee     ? ""
                   : busiest > 0.9 ? ", nearly all in "
                                   : ", mostly in ",
                   has_callee ? lock->busiest : "");
}

/* Of the wall time, by the replay; 0 if that is not known. */
static double gain_without(const summary_t *summary, const lock_row_t *lock)
{
    const outlook_t *const outlook = &summary->outlook;
    for (size_t i = 0; i < outlook->opportunities.count; i++)
        if (outlook->opportunities.items[i].subject == lock)
            return 1 - share_of(outlook->opportunities.items[i].wall_ns, outlook->replayed_ns);
    return 0;
}

void find_lock_contention(summary_t *summary)
{
    const lock_row_t *const lock = summary->locks.count ? &summary->locks.items[0] : NULL;
    if (!lock)
        return;
    /* Long waits for a lock that is seldom held are a preempted holder's doing. The work under it is not. */
    const uint64_t calm_ns = elapsed(summary->path ? preempted_ns(summary) : 0, summary->wall_ns);
    const bool is_worked_under = share_of(lock->work_ns, calm_ns) >= 0.3;
    const double waiters = share_of(lock->wait_ns, is_worked_under ? calm_ns : summary->wall_ns);
    if (gain_without(summary, lock) < 0.1 &&
        (waiters < 0.2 || (lock->holders.count && !is_worked_under && share_of(lock->held_ns, summary->wall_ns) < 0.2)))
        return;
    const bool is_python_lock = model_lock(summary->tally->model, lock->lock)->is_python_lock;
    char *const holder =
        is_python_lock ? xstrdup("Only one thread at a time can run Python code.") : words_for_holder(summary, lock);
    /* It shows as a serial chain and as idle cores too, but it is their cause. */
    add_finding(summary, "lock_convoy", 0.5 + fmin(waiters, 1) * (1 - achieved(summary) / fmax(1, capacity(summary))),
                lock,
                xprintf("Lock contention on %s: threads waited %s for it, in %s wait%s. %s %s", lock->label,
                        TIME(lock->wait_ns), format_count(lock->waits).text, lock->waits == 1 ? "" : "s", holder,
                        is_python_lock ? "Use processes, or native code that releases it."
                                       : "Hold it for less time, or split it."));
    free(holder);
}

static uint64_t spin_wait(const entry_t *entry)
{
    return entry->role == ROLE_SPIN ? entry->sums.blocked_ns : 0;
}

static const site_t *busiest_spinner(const summary_t *summary)
{
    const entry_t *const entry = largest(&summary->sites, spin_wait);
    const tally_t *const tally = summary->tally;
    uint32_t most = 0;
    for (uint32_t label = 0; label < tally->samples.count; label++)
        most = tally->samples.items[label].spin_ns > tally->samples.items[most].spin_ns ? label : most;
    return entry && entry->sums.blocked_ns >= summary->ns[PHASE_SPIN] / 2
               ? entry->site
               : labels_own_frame(model_labels(tally->model), most);
}

void find_spinning(summary_t *summary)
{
    const uint64_t spin_ns = summary->ns[PHASE_SPIN];
    const double share = share_of(spin_ns, spin_ns + summary->ns[PHASE_WORK]);
    if (share < 0.15 || summary->ranks.count)
        return;
    const site_t *const frame = busiest_spinner(summary);
    add_finding(
        summary, "spinning", 1.5 + share, NULL,
        xprintf(
            "Spinning: threads kept their cores busy for %s while they only waited, which is %s of the CPU time, "
            "most of all at %s. So the parallelism is %.2f, not %.2f. Shorten what they wait for, or let them block.",
            TIME(spin_ns), SHARE(share), frame ? frame->label : "an unknown place", achieved(summary),
            achieved(summary) + share_of(spin_ns, summary->wall_ns)));
}

static bool is_about(const summary_t *summary, const void *id, uint32_t label)
{
    const profile_t *const profile = &summary->profile;
    if (label < profile->blames.count && profile->blames.items[label].own)
        return profile->blames.items[label].own->function == id;
    return label < summary->site_of_label.count && summary->site_of_label.items[label] == id;
}

static void find_threads(const summary_t *summary, subject_t *subject)
{
    const tally_t *const tally = summary->tally;
    VECTOR(uint64_t) by_lane = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&tally->lane_shares, entry));) {
        if (!is_about(summary, subject->id, (uint32_t)entry->a) || entry->b >= tally->threads.count)
            continue;
        const uint64_t ns = *VECTOR_AT(&by_lane, entry->b) += *(const uint64_t *)entry->value;
        subject->lanes_ns += *(const uint64_t *)entry->value;
        if (ns > subject->lane_ns) {
            subject->lane_ns = ns;
            subject->lane = &tally->threads.items[entry->b].lane;
        }
    }
    VECTOR_FREE(&by_lane);
}

static subject_t function_on_path(const summary_t *summary)
{
    const profile_t *const profile = &summary->profile;
    const code_row_t *top = NULL;
    for (size_t i = 0; i < profile->functions[ON_PATH].count; i++)
        if (!top || profile->functions[ON_PATH].items[i]->own_ns[ON_PATH] > top->own_ns[ON_PATH])
            top = profile->functions[ON_PATH].items[i];
    if (!top || top->own_ns[ON_PATH] < FEW_SAMPLES * summary->totals->period_ns)
        return (subject_t){0};
    subject_t subject = {top->frame->function,
                         profile->programs.count > 1 ? xprintf("%s in %s", top->frame->label, top->program)
                                                     : xstrdup(top->frame->label),
                         .path_ns = top->own_ns[ON_PATH], .all_ns = top->own_ns[IN_ALL]};
    for (uint32_t label = 0; label < profile->blames.count; label++)
        subject.alone_ns += is_about(summary, subject.id, label) ? summary->tally->samples.items[label].alone_ns : 0;
    return subject;
}

/* A compiler or an interpreter has no function that stands out, but the program as a whole may. */
static subject_t program_on_path(const summary_t *summary)
{
    const profile_t *const profile = &summary->profile;
    const program_row_t *const top = profile->programs.count ? &profile->programs.items[0] : NULL;
    if (!top || top->work_ns[ON_PATH] < FEW_SAMPLES * summary->totals->period_ns)
        return (subject_t){0};
    subject_t subject = {top->name, xprintf("the program %s", top->name), .path_ns = top->work_ns[ON_PATH],
                         .all_ns = top->work_ns[IN_ALL]};
    const tally_t *const tally = summary->tally;
    for (uint32_t label = 0; label < tally->samples.count; label++)
        if (input_name(tally->input, labels_get(model_labels(tally->model), label)->program) == top->name)
            subject.alone_ns += tally->samples.items[label].alone_ns;
    for (size_t i = 0; i < tally->threads.count; i++) {
        const thread_sums_t *const thread = &tally->threads.items[i];
        const uint64_t ns = input_name(tally->input, thread->lane.program) == top->name ? thread->ns[PHASE_WORK] : 0;
        subject.lanes_ns += ns;
        subject.lane = ns > subject.lane_ns ? &thread->lane : subject.lane;
        subject.lane_ns = max_u64(subject.lane_ns, ns);
    }
    return subject;
}

static subject_t site_on_path(const summary_t *summary)
{
    const entry_t *const entry = summary->path_sites.count ? summary->path_sites.items[0] : NULL;
    if (!entry)
        return (subject_t){0};
    return (subject_t){entry,
                       xprintf("%s%s", work_before(summary, entry), work_place(entry)),
                       entry->path_work_ns,
                       entry->sums.total_ns,
                       entry->sums.alone_ns,
                       .role = entry->role};
}

static double share_of_path(const summary_t *summary, uint64_t ns)
{
    const uint64_t total = summary->path->end - summary->path->start - preempted_ns(summary);
    return fmin(1, share_of(ns, summary->profile.is_weighted ? summary->profile.sampled_ns[ON_PATH] : total));
}

/* The words after such a share. */
static const char *of_the_path(const summary_t *summary)
{
    if (preempted_ns(summary) < (summary->path->end - summary->path->start) / 20)
        return "of the critical path";
    return summary->totals->kernel ? "of the critical path without its waits for a core"
                                   : "of the critical path, off-CPU time aside";
}

static subject_t find_subject(const summary_t *summary)
{
    const bool has_samples = summary->profile.sampled_ns[IN_ALL] > 0;
    subject_t subject = has_samples ? function_on_path(summary) : site_on_path(summary);
    if (has_samples && share_of_path(summary, subject.path_ns) < 0.25) {
        free(subject.words);
        return program_on_path(summary);
    }
    find_threads(summary, &subject);
    return subject;
}

/* A hypervisor's pause counts as CPU time, and makes a long chain of whatever it hits. */
static double parallelism_without_steal(const summary_t *summary)
{
    const double stolen = fmin(0.5, share_of(summary->totals->host_steal_ns, summary->serial_ns));
    return (summary->parallelism - stolen) / (1 - stolen);
}

static bool is_well_spread(const summary_t *summary)
{
    return parallelism_without_steal(summary) >= 0.85 * capacity(summary) &&
           (capacity(summary) > 1.2 || summary->totals->cpus == 1 ||
            (summary->totals->has_scheduler && summary->cores == 1));
}

static void diagnose_tasks(summary_t *summary, const subject_t *subject, double share)
{
    if (!is_well_spread(summary))
        add_finding(summary, "serial_chain", 1 - summary->parallelism / fmax(capacity(summary), summary->parallelism),
                    subject->id,
                    xprintf("A serial chain sets the pace: %s is %s %s (%s). The dependencies allow "
                            "a parallelism of at most %.1f, however many cores there are. Shorten that work, or spread "
                            "it over more threads or tasks.",
                            subject->words, SHARE(share), of_the_path(summary), TIME(subject->path_ns),
                            summary->parallelism));
    else
        add_finding(summary, "critical_path", fmax(0.05, of_threads(summary, summary->ns[PHASE_IDLE])), subject->id,
                    xprintf("The most work on the critical path is %s: %s, or %s of it. The path waited %s for a core, "
                            "and the dependencies allow a parallelism of at most %.1f.",
                            subject->words, TIME(subject->path_ns), SHARE(share),
                            TIME(summary->path->ns[SEGMENT_READY]), summary->parallelism));
}

static void diagnose_threads(summary_t *summary, const subject_t *subject, double share)
{
    const lane_t *const lane = subject->lane;
    const bool is_shared = subject->lanes_ns - subject->lane_ns > subject->lanes_ns / 20;
    const bool is_alone = share_of(subject->alone_ns, subject->all_ns) >= 0.8;
    const bool is_only_worker =
        summary->crew == 1 && lane && lane->wakes < STAGE_WAKES && is_alone && summary->parallelism < 1.05;
    const bool leads = !lane || lane->has_created || is_only_worker || summary->rows.count == 1 ||
                       subject->role == ROLE_STARTUP || subject->role == ROLE_FORK_TEAM;
    const bool is_in_team = summary->totals->has_tasks && !leads;
    const double weight = share * (1 - fmin(1, summary->parallelism / fmax(2, capacity(summary)))) + 0.1;
    char *const evidence =
        xprintf("%s is %s %s (%s)", subject->words, SHARE(share), of_the_path(summary), TIME(subject->path_ns));
    if (!is_shared && leads && is_alone)
        add_finding(summary, "serial_phase", weight, subject->id,
                    xprintf("A serial phase: %s, and no other thread works meanwhile. It limits the parallelism to "
                            "%.1f on any number of cores. Shorten it, run it in parallel, or overlap it with the rest.",
                            evidence, summary->parallelism));
    else if (!is_shared && !is_in_team && lane && lane->wakes >= STAGE_WAKES)
        add_finding(summary, "slow_stage", weight, subject->id,
                    xprintf("A slow stage: %s, on one thread that others waited for %s times. Make that stage faster, "
                            "or run several of it.",
                            evidence, format_count(lane->wakes).text));
    else if (!loops_explain_path(summary) && is_shared && share_of(subject->alone_ns, subject->all_ns) >= 0.9)
        add_finding(summary, "serial_chain", weight, subject->id,
                    xprintf("A serial chain: %s. Several threads run it, but one after another, so the parallelism is "
                            "at most %.1f. Shorten that work, or remove what makes each wait for the last.",
                            evidence, summary->parallelism));
    else if (!loops_explain_path(summary))
        add_finding(
            summary, "imbalance", weight, subject->id,
            xprintf("Load imbalance: %s, and the others finish early and wait, so the parallelism is at most %.1f. "
                    "Split that work into smaller pieces, hand them out dynamically, or start the largest first.",
                    evidence, summary->parallelism));
    free(evidence);
}

/* Without CPU time for it, nothing says how the time before the first thread was spent. */
static void find_unseen_start(summary_t *summary)
{
    const double share = share_of(summary->totals->startup_ns, summary->wall_ns);
    if (share >= 0.25 && !has_finding(summary, "serial_phase"))
        add_finding(summary, "serial_phase", 0.6 + share, NULL,
                    xprintf("A serial phase: the program ran for %s, %s of the wall time, before it did anything in "
                            "parallel. `ticktrail profile` shows what it did then.",
                            TIME(summary->totals->startup_ns), SHARE(share)));
}

void find_bottleneck(summary_t *summary)
{
    if (!summary->path || summary->totals->is_snapshot || (!summary->totals->dependencies && !summary->totals->kernel))
        return;
    const subject_t subject = find_subject(summary);
    const double share = share_of_path(summary, subject.path_ns);
    const bool is_explained =
        has_finding(summary, "lock_convoy") || has_finding(summary, "spinning") || summary->ranks.count > 1;
    if (subject.words && share >= 0.25 && summary->totals->has_scheduler)
        diagnose_tasks(summary, &subject, share);
    else if (subject.words && (summary->totals->is_attached || summary->profile.is_weighted) &&
             (share >= 0.25 || subject.path_ns >= summary->path->ns[SEGMENT_WORK] / 4))
        add_finding(summary, "critical_path", 0.3 + share, NULL,
                    xprintf("The most work on the critical path%s is %s: %s. Shorten that first.",
                            summary->profile.is_weighted ? ", as far as it can be told without wakers," : "",
                            subject.words, TIME(subject.path_ns)));
    else if (subject.words && share >= 0.25 && !is_explained && !is_well_spread(summary))
        diagnose_threads(summary, &subject, share);
    free(subject.words);
    find_unseen_start(summary);
}

void find_wait(summary_t *summary)
{
    static const char *const causes[REASON_COUNT] = {
        [REASON_SLEEP] =
            "sleeps or waits for a time-out. Shorten it, wait for the event itself, or do other work meanwhile",
        [REASON_IO] = "waits for I/O. Read ahead, batch it, or do other work meanwhile",
        [REASON_OUTSIDE] =
            "waits for something outside the job, such as a client or a signal. More cores will not help"};
    for (size_t i = 0; i < summary->profile.waits.count && !summary->totals->is_snapshot; i++) {
        const wait_row_t *const wait = &summary->profile.waits.items[i];
        const double share = share_of(wait->ns, summary->wall_ns);
        if (!causes[wait->reason] || share < 0.2)
            continue;
        add_finding(summary, wait->reason == REASON_SLEEP ? "sleep" : reason_keys[wait->reason],
                    summary->totals->is_attached ? 0.2 : share, NULL,
                    xprintf("Off-CPU time on the critical path: for %s, %s of the wall time, %s %s.", TIME(wait->ns),
                            SHARE(share),
                            wait->frame      ? wait->frame->label
                            : *wait->program ? wait->program
                                             : "the program",
                            causes[wait->reason]));
        return;
    }
}

void find_oversubscription(summary_t *summary)
{
    const uint64_t waiting_ns = summary->ns[PHASE_OFF_CPU];
    const double cores = summary->cores,
                 busy = share_of(summary->ns[PHASE_WORK] + summary->ns[PHASE_SPIN], summary->wall_ns);
    const double wanted = busy + share_of(waiting_ns, summary->wall_ns);
    if (!summary->totals->has_cpu_time || summary->totals->has_scheduler)
        return;
    if (wanted >= 1.5 * cores && busy >= 0.75 * cores)
        add_finding(summary, "oversubscribed", of_threads(summary, waiting_ns) / 2, NULL,
                    xprintf("Oversubscribed: on average %.1f threads wanted the %u core%s, and they waited %s for one. "
                            "More threads will not help; more cores would, up to about %.0f.",
                            wanted, summary->cores, summary->cores == 1 ? "" : "s", TIME(waiting_ns),
                            fmin(wanted, fmax(cores, summary->parallelism))));
    else if (summary->totals->kernel && summary->path &&
             share_of(summary->path->ns[SEGMENT_READY], summary->wall_ns) >= 0.25 && busy < 0.75 * fmin(wanted, cores))
        add_finding(
            summary, "oversubscribed", 0.09, NULL,
            xprintf("Oversubscribed: the critical path waited %s for a core, %s of the wall time, though the job kept "
                    "only %.1f of %u busy. Other programs or a hypervisor had the rest, or its threads are tied to the "
                    "same cores.",
                    TIME(summary->path->ns[SEGMENT_READY]),
                    SHARE(share_of(summary->path->ns[SEGMENT_READY], summary->wall_ns)), busy, summary->cores));
    /* Threads that wait for a core between their units are not seen off the CPU. */
    else if (summary->path && share_of(summary->path->ns[SEGMENT_READY], summary->wall_ns) >= 0.25 &&
             summary->units >= 100 && summary->totals->displaced_gaps >= summary->units / 2)
        add_finding(summary, "oversubscribed", 0.09, NULL,
                    xprintf("Oversubscribed: threads took turns on a core, and the critical path waited %s for one, %s "
                            "of the wall time. Use fewer threads, or give each a core: check their CPU affinity, and "
                            "what else runs.",
                            TIME(summary->path->ns[SEGMENT_READY]),
                            SHARE(share_of(summary->path->ns[SEGMENT_READY], summary->wall_ns))));
}

void find_good_scaling(summary_t *summary)
{
    const bool is_complete = summary->path && summary->totals->dependencies && !summary->totals->lost &&
                             !summary->profile.is_weighted && !summary->totals->is_attached &&
                             !summary->totals->is_snapshot && summary->ranks.count < 2;
    bool has_fault = summary->locks.count && summary->locks.items[0].wait_ns > summary->wall_ns / 10 &&
                     !summary->locks.items[0].holders.count;
    for (size_t i = 0; i < summary->findings.count; i++)
        has_fault |= strcmp(summary->findings.items[i].kind, "oversubscribed") != 0 &&
                     strcmp(summary->findings.items[i].kind, "critical_path") != 0;
    /* The bound does not mind the time that it takes to hand on a lock or to wake a thread. */
    has_fault |= summary->outlook.has_replay &&
                 share_of(summary->ns[PHASE_WORK], summary->outlook.replayed_ns) < 0.8 * capacity(summary);
    if (!is_complete || has_fault || summary->cores < 2 || capacity(summary) < 1.5 || !is_well_spread(summary))
        return;
    const code_row_t *const hottest =
        summary->profile.functions[IN_ALL].count ? summary->profile.functions[IN_ALL].items[0] : NULL;
    const char *const remedy = summary->crew < summary->cores ? "more threads or less work would make it faster"
                                                              : "only less work will make it faster here";
    char *const advice = hottest
                             ? xprintf("%s, and %s is %s of the work", remedy, hottest->frame->label,
                                       SHARE(share_of(hottest->self_ns[IN_ALL], summary->profile.sampled_ns[IN_ALL])))
                             : xstrdup(remedy);
    const bool had_its_cores = achieved(summary) >= 0.75 * capacity(summary);
    add_finding(summary, "scales", 0.45, NULL,
                xprintf(had_its_cores
                            ? "The program scales well: it kept %.1f of %u cores at work, and its dependencies "
                              "allow %.1f. No lock or serial phase holds it back; %s."
                            : "The program should scale well: it got only %.1f of the %u cores, but its "
                              "dependencies allow %.1f. On cores of its own, %s.",
                        achieved(summary), summary->cores, summary->parallelism, advice));
    free(advice);
}
