/* What the figures leave out or cannot be sure of. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"

#include <string.h>

#define COUNT(count) format_count(count).text

static char *causes_of_losses(const summary_t *summary)
{
    static const struct {
        const char *place, *cause;
    } causes[] = {
        {"ring", " The rings were full; TICKTRAIL_ON_FULL=block or a lower TICKTRAIL_DETAIL avoids that."},
        {"kernel", " The kernel's buffers were full; a lower --rate avoids that."},
        {"disk", " The collector could not write them: the disk was full, or their file was removed."},
        {"retention", " The collector left them out or removed them, to keep within --max-size or --max-disk."},
        {"reader", " This reader of the live stream fell behind; the run's files may have them."}};
    char *text = xstrdup("");
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        bool applies = false;
        for (size_t j = 0; j < summary->tally->loss_places.count; j++)
            applies |= strcmp(summary->tally->loss_places.items[j], causes[i].place) == 0;
        char *const longer = xprintf("%s%s", text, applies ? causes[i].cause : "");
        free(text);
        text = longer;
    }
    return text;
}

static void note_gaps(summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    const uint64_t lost = totals->lost - totals->before_joining;
    if (totals->before_joining)
        VECTOR_PUSH(
            &summary->notes,
            xprintf(
                "The stream was joined while the program ran. The %s events before that, and their time, are left out.",
                COUNT(totals->before_joining)));
    if (lost) {
        char *const causes = causes_of_losses(summary);
        VECTOR_PUSH(&summary->notes,
                    xprintf("%s events were lost (%s). Time across a gap counts as unknown, counts and totals are too "
                            "low, the critical path can miss links, and the parallelism is unsure.%s",
                            COUNT(lost), format_share(share_of(lost, lost + totals->events)).text, causes));
        free(causes);
    }
    if (summary->tally->untold)
        VECTOR_PUSH(&summary->notes,
                    xprintf("Only the first %s names of spans, and as many of marks and gauges, are added up. %s with "
                            "other names are left out; `ticktrail units` has every span. Put what varies in `arg`.",
                            COUNT(TALLY_MOST_NAMES), COUNT(summary->tally->untold)));
    if (totals->has_untold_locks)
        VECTOR_PUSH(&summary->notes, xstrdup("There are more contended locks than the table holds. The later ones are "
                                             "left out, also of the bound."));
    if (totals->unpaired_units)
        VECTOR_PUSH(&summary->notes,
                    xprintf("Unpaired work_start or work_end events: %s. Those units are left out, and "
                            "their time counts as unknown.",
                            COUNT(totals->unpaired_units)));
    if (totals->unpaired_spans)
        VECTOR_PUSH(&summary->notes, xprintf("Unpaired begin or end events: %s. Those spans are left out.",
                                             COUNT(totals->unpaired_spans)));
    if (totals->broken_spans)
        VECTOR_PUSH(&summary->notes,
                    xprintf("Spans across a loss: %s. They are left out, since the end may be another's.",
                            COUNT(totals->broken_spans)));
    if (summary->tally->unfinished.count && !totals->kernel && !totals->is_snapshot)
        VECTOR_PUSH(&summary->notes, xprintf("%s still running at the end: %s. They count up to there, under no site.",
                                             totals->has_scheduler ? "Units" : "Threads or tasks",
                                             COUNT(summary->tally->unfinished.count)));
}

static void note_dependencies(summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    if (totals->unknown_wakers)
        VECTOR_PUSH(&summary->notes,
                    xprintf("Dependencies on %s that were not seen, or ended too long before: %s. The critical path "
                            "does not follow them, and the bound on parallelism is looser.",
                            totals->has_scheduler ? "VPs" : "threads or tasks", COUNT(totals->unknown_wakers)));
    if (summary->path && !totals->kernel && !totals->has_messages && !model_saw(totals, TT_VP_CREATE) &&
        !model_saw(totals, TT_UNBLOCK) && !model_saw(totals, TT_DEPEND))
        VECTOR_PUSH(&summary->notes,
                    xstrdup("There are no vp_create, unblock or depend events, so the critical path and "
                            "the parallelism know only the order of each VP's own units."));
    if (summary->path && !totals->kernel && !totals->has_messages && input_run_count(summary->tally->input) > 1)
        VECTOR_PUSH(&summary->notes, xstrdup("The critical path stays within the process that ended last. `ticktrail "
                                             "profile` follows it across processes."));
    if (summary->mpi.has_several_worlds)
        VECTOR_PUSH(&summary->notes, xstrdup("These are the ranks of several MPI programs, so there is no one "
                                             "imbalance or efficiency. Name one program's runs for those."));
    if (totals->unmatched || totals->stopped_matching)
        VECTOR_PUSH(&summary->notes,
                    xprintf("MPI messages and collectives that could not be matched: %s. %s Waits for them count as "
                            "transfer, and the critical path does not follow them.",
                            COUNT(totals->unmatched),
                            !totals->stopped_matching ? "A rank is missing or ended early, or they were never received."
                            : totals->is_snapshot     ? "A snapshot does not say which were under way at its start."
                            : totals->lost
                                ? "Matching stops at the first loss."
                                : "The ranks are not known without run.json, or a million were under way at once."));
    if (totals->kernel && summary->ranks.count > 1 && !totals->has_messages)
        VECTOR_PUSH(
            &summary->notes,
            xstrdup("MPI's messages were not recorded, so the critical path stays with one rank while that spins."));
    if (summary->profile.is_weighted)
        VECTOR_PUSH(&summary->notes,
                    xstrdup("Without privileges, most wakers on this critical path are unknown. In its place, each "
                            "sample is weighted by 1 / the threads running, and the bound on parallelism is looser."));
    if (totals->is_snapshot && summary->path)
        VECTOR_PUSH(&summary->notes, xprintf("A snapshot cuts the program off, so the critical path of its whole "
                                             "window is the chain %s, and need not touch a slow span.",
                                             totals->kernel ? "with the most work" : "that ran last"));
    else if (totals->is_attached)
        VECTOR_PUSH(
            &summary->notes,
            xstrdup("The program outlasted the recording, so the critical path is the chain with the most work."));
    if (summary->profile.cut_ns > summary->profile.sampled_ns[IN_ALL] / 20)
        VECTOR_PUSH(&summary->notes,
                    xprintf("%s of the samples have cut stacks, so the total times of outer functions are too low.",
                            format_share(share_of(summary->profile.cut_ns, summary->profile.sampled_ns[IN_ALL])).text));
}

static void note_runs(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    size_t died = 0;
    for (size_t i = 0; i < tally->runs.count; i++)
        died += strcmp(run_text(input_run(tally->input, i), "state", ""), "died") == 0;
    if (died)
        VECTOR_PUSH(&summary->notes, xprintf("Runs that died without an orderly exit: %zu.", died));
    if (!summary->totals->events)
        VECTOR_PUSH(&summary->notes, xstrdup("There are no events to report on."));
}

void summary_add_notes(summary_t *summary)
{
    for (size_t i = 0; i < summary->violations.count; i++)
        VECTOR_PUSH(&summary->notes,
                    xprintf("These figures contradict each other: %s. The findings that rest on them are withheld.",
                            summary->violations.items[i]));
    note_gaps(summary);
    note_dependencies(summary);
    note_runs(summary);
    summary_note_libgomp(summary);
    if (share_of(summary->between_ns, summary->thread_ns) >= 0.05)
        VECTOR_PUSH(&summary->notes, xprintf("%s of the unknown time lies between units. Splitting it takes the "
                                             "responder, assigner and idle events, and TICKTRAIL_DETAIL=full.",
                                             format_duration(summary->between_ns).text));
    summary->own_notes = summary->notes.count;
    for (size_t i = 0; i < input_note_count(summary->tally->input); i++)
        VECTOR_PUSH(&summary->notes, xstrdup(input_note(summary->tally->input, i)));
}
