/* What the figures leave out or cannot be sure of. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"

#include <string.h>

#define COUNT(count) format_count(count).text

static void note_gaps(summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    const uint64_t lost = totals->lost - totals->before_joining;
    if (totals->before_joining)
        VECTOR_PUSH(&summary->notes, xprintf("The stream was joined while the program ran. The %s events before that "
                                             "count as lost, and their time is left out.",
                                             COUNT(totals->before_joining)));
    if (lost)
        VECTOR_PUSH(&summary->notes,
                    xprintf("%s events were lost (%s). Time across a gap counts as unknown, counts and totals are too "
                            "low, the critical path can miss links, and the parallelism is unsure.  "
                            "TICKTRAIL_ON_FULL=block or a lower "
                            "TICKTRAIL_DETAIL avoids losses in the rings.",
                            COUNT(lost), format_share(share_of(lost, lost + totals->events)).text));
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
    if (summary->tally->unfinished.count)
        VECTOR_PUSH(&summary->notes,
                    xprintf("Units still running at the end: %s. They count up to there, under no site.",
                            COUNT(summary->tally->unfinished.count)));
}

static void note_dependencies(summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    if (totals->unknown_wakers)
        VECTOR_PUSH(&summary->notes,
                    xprintf("Dependencies on VPs that were not seen, or ended too long before: %s. The critical path "
                            "does not follow them, and the bound on parallelism is looser.",
                            COUNT(totals->unknown_wakers)));
    if (summary->path && !model_saw(totals, TT_VP_CREATE) && !model_saw(totals, TT_UNBLOCK) &&
        !model_saw(totals, TT_DEPEND))
        VECTOR_PUSH(&summary->notes,
                    xstrdup("There are no vp_create, unblock or depend events, so the critical path and "
                            "the parallelism know only the order of each VP's own units."));
    if (summary->path && input_run_count(summary->tally->input) > 1)
        VECTOR_PUSH(&summary->notes, xstrdup("The critical path stays within the run whose unit ended last."));
}

static void note_runs(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    uint64_t untraced_ns = 0;
    size_t died = 0;
    for (size_t i = 0; i < tally->runs.count; i++) {
        untraced_ns = tally->runs.items[i].untraced_ns > untraced_ns ? tally->runs.items[i].untraced_ns : untraced_ns;
        died += strcmp(run_text(input_run(tally->input, i), "state", ""), "died") == 0;
    }
    if (untraced_ns > summary->wall_ns / 10)
        VECTOR_PUSH(&summary->notes,
                    xprintf("The program ran for %s before its first event; that is not in the wall time.",
                            format_duration(untraced_ns).text));
    if (died)
        VECTOR_PUSH(&summary->notes, xprintf("Runs that died without an orderly exit: %zu.", died));
    if (!summary->totals->events)
        VECTOR_PUSH(&summary->notes, xstrdup("There are no events to report on."));
}

void summary_add_notes(summary_t *summary)
{
    note_gaps(summary);
    note_dependencies(summary);
    note_runs(summary);
    if (share_of(summary->between_ns, summary->thread_ns) >= 0.05)
        VECTOR_PUSH(&summary->notes, xprintf("%s of the unknown time lies between units. Splitting it takes the "
                                             "responder, assigner and idle events, and TICKTRAIL_DETAIL=full.",
                                             format_duration(summary->between_ns).text));
    summary->own_notes = summary->notes.count;
    for (size_t i = 0; i < input_note_count(summary->tally->input); i++)
        VECTOR_PUSH(&summary->notes, xstrdup(input_note(summary->tally->input, i)));
}
