/* Says in a few sentences where the slow span's extra time went, and what to record where that is not known. */
#include "analysis/explain/specimen.h"

#include "base/alloc.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define STANDS_OUT 1.5

#define TIME(ns) format_duration(ns).text
#define COUNT(count) format_count(count).text

typedef struct {
    FILE *out;
    const explanation_t *explanation;
    const model_totals_t *totals;
    bool stands_out; /* from the normal span; otherwise all its time counts, and not just the extra */
} teller_t;

static uint64_t extra_ns(const teller_t *teller, const span_row_t *row)
{
    return elapsed(teller->stands_out ? row->ns[THE_NORMAL] : 0, row->ns[THE_SLOW]);
}

/* NULL if none has any. */
static const span_row_t *with_most_extra(const teller_t *teller, const span_row_t *parent)
{
    const span_row_t *most = NULL;
    for (size_t i = 0; i < parent->rows.count; i++)
        if (extra_ns(teller, parent->rows.items[i]) > (most ? extra_ns(teller, most) : 0))
            most = parent->rows.items[i];
    return most;
}

static void tell_which(const teller_t *teller)
{
    const explanation_t *const explanation = teller->explanation;
    const span_facts_t *const slow = &explanation->spans[THE_SLOW], *const normal = &explanation->spans[THE_NORMAL];
    FILE *const out = teller->out;
    fprintf(out, explanation->is_trigger ? "The \"%s\" behind this snapshot" : "The slowest \"%s\"", explanation->name);
    fprintf(out, slow->unfinished ? " was still open after %s" : " took %s", TIME(slow->ns));
    const double ratio = share_of(slow->ns, normal->ns);
    if (ratio >= 9.95)
        fprintf(out, ", %s times as long as", COUNT((uint64_t)llround(ratio)));
    else if (ratio >= STANDS_OUT)
        fprintf(out, ", %.1f times as long as", ratio);
    else if (normal->run)
        fputs(", beside", out);
    if (normal->run)
        fprintf(out, " a normal one%s%s (%s, the median of %s).", normal->run != slow->run ? " in " : "",
                normal->run != slow->run ? normal->run->name : "", TIME(normal->ns), COUNT(explanation->count));
    else
        fputs(", and there is no other whole one to compare it with.", out);
    fprintf(out, " It began %s into the run", TIME(slow->start));
    if (slow->site)
        fprintf(out, ", at %s", slow->site->label);
    if (slow->vp && teller->totals->has_tasks)
        fprintf(out, ", in VP %" PRIu64, slow->vp);
    else if (slow->tid)
        fprintf(out, ", on thread %u", slow->tid);
    if (slow->arg)
        fprintf(out, ", with arg %" PRIu64, slow->arg);
    fputc('.', out);
}

/* Returns the row; NULL if none has most of the time. */
static const span_row_t *tell_inner_span(const teller_t *teller)
{
    const span_row_t *const top = &teller->explanation->inner, *found = NULL;
    for (const span_row_t *row = top;
         (row = with_most_extra(teller, row)) && extra_ns(teller, row) > extra_ns(teller, top) / 2;)
        found = row;
    if (!found)
        return NULL;
    const bool is_repeated = found->kind == PART_SPAN && found->count[THE_SLOW] > 1;
    fprintf(teller->out, " It spent %s in %s", TIME(found->ns[THE_SLOW]), found->words);
    if (is_repeated)
        fprintf(teller->out, ", which it entered %s times", COUNT(found->count[THE_SLOW]));
    if (found->count[THE_NORMAL])
        fprintf(teller->out, "; the normal one spent %s there", TIME(found->ns[THE_NORMAL]));
    else if (teller->explanation->spans[THE_NORMAL].run)
        fputs("; the normal one has none", teller->out);
    if (is_repeated && found->count[THE_NORMAL])
        fprintf(teller->out, ", in %s", COUNT(found->count[THE_NORMAL]));
    fputc('.', teller->out);
    return found;
}

/* Of those that the normal span lacks, the one that the longest silence follows. */
static const span_row_t *telling_mark(const span_row_t *row)
{
    const span_row_t *best = row->kind == PART_MARK && row->count[THE_SLOW] && !row->count[THE_NORMAL] ? row : NULL;
    for (size_t i = 0; i < row->rows.count; i++) {
        const span_row_t *const mark = telling_mark(row->rows.items[i]);
        best = mark && (!best || mark->quiet_ns > best->quiet_ns) ? mark : best;
    }
    return best;
}

static void tell_mark(const teller_t *teller)
{
    const explanation_t *const explanation = teller->explanation;
    const span_row_t *const mark = telling_mark(&explanation->inner);
    const bool is_followed = mark && mark->quiet_ns > extra_ns(teller, &explanation->inner) / 2;
    if (!mark || (!is_followed && (!teller->stands_out || mark->total > explanation->count / 10)))
        return;
    if (is_followed)
        fprintf(teller->out, " Of its time, %s came right after %s", TIME(mark->quiet_ns), mark->words);
    else
        fprintf(teller->out, " It has %s", mark->words);
    if (explanation->spans[THE_NORMAL].run)
        fputs(", which the normal one lacks", teller->out);
    fprintf(teller->out, " (%s in all).", COUNT(mark->total));
}

static const char *advice_on_unknown(const model_totals_t *totals)
{
    if (totals->kernel)
        return NULL;
    return totals->has_adapter || totals->has_scheduler
               ? "`ticktrail profile` records functions, system calls and waits for a core."
               : "`ticktrail profile` records functions, system calls and waits for a core, and --pthread records "
                 "sleeps, locks and their holders.";
}

/* About the row at which the trail ends. NULL if there is no more to find out. */
static const char *advice_on(const span_row_t *row, const model_totals_t *totals)
{
    switch (row->kind) {
    case PART_WORK:
    case PART_SITE:
        return !totals->has_cpu_time ? "Whether it ran all that time, or was preempted or in a system call, was not "
                                       "recorded; `ticktrail profile` tells which, and in what function."
               : !totals->kernel     ? "`ticktrail profile` shows in which functions."
                                     : NULL;
    case PART_OFF_CPU:
        return "It was preempted, or waited in a call that is not traced, such as read; `ticktrail profile` tells "
               "which.";
    case PART_NO_CORE:
        return !totals->kernel ? "`ticktrail profile` shows which of the job's threads had the cores." : NULL;
    case PART_NO_RIVAL:
        return "That points to other processes, or to a hypervisor.";
    case PART_BLOCKED:
    case PART_STILL_BLOCKED:
        if (totals->kernel != KERNEL_USER || row->reason != REASON_UNKNOWN)
            return NULL;
        return row->call && strcmp(row->call, "futex") == 0 && !totals->has_adapter
                   ? "Without privileges the kernel does not tell who ends a wait; record as root, or add --pthread."
                   : "Without privileges the kernel does not tell who ends a wait; record as root for that.";
    case PART_UNKNOWN:
        return advice_on_unknown(totals);
    case PART_EARLIER:
        return totals->is_snapshot ? "A longer --keep-last would have that time." : NULL;
    case PART_FORGOTTEN:
        return "Spans around its stages would be short enough to explain.";
    default:
        return NULL;
    }
}

/* Goes on with the sentence of the row above, or starts one for an actor. */
static void tell_row(const teller_t *teller, const span_row_t *row, const span_row_t *above)
{
    char *const text = span_row_text(row);
    const figure_t time = format_duration(row->ns[THE_SLOW]);
    const bool is_clause = row->actor || row->kind == PART_UNHELD || row->kind == PART_NO_RIVAL;
    const bool is_nearly_all = share_of(row->ns[THE_SLOW], above->ns[THE_SLOW]) >= 0.9;
    if (row->kind == PART_FUNCTION || row->kind == PART_SITE)
        fprintf(teller->out, above->kind == PART_FUNCTION ? ", and there %s %s" : ", %s %s",
                is_nearly_all ? "nearly all" : "mostly", text);
    else if (row->kind == PART_FURTHER)
        fputs(". The chain goes further, to one that", teller->out);
    else if (is_clause && is_nearly_all)
        fprintf(teller->out, ". %c%s", toupper((unsigned char)*text), text + 1);
    else if (is_clause)
        fprintf(teller->out, ". For %s of that, %s", time.text, text);
    else if (above != &teller->explanation->path)
        fprintf(teller->out, "%s %s, for %s", above->actor ? span_row_link(above) : "", text, time.text);
    else if (row->kind == PART_EARLIER)
        fprintf(teller->out, " Its first %s %s", time.text, text);
    else if (row->kind == PART_UNKNOWN)
        fprintf(teller->out, " Nothing was recorded of what it ran or waited for%s%s", is_nearly_all ? "" : " during ",
                is_nearly_all ? "" : time.text);
    else
        fprintf(teller->out, " For %s it %s", time.text, text);
    free(text);
}

/* Follows one cause down for as long as one part has most of it. Returns advice, or NULL. */
static const char *tell_cause(const teller_t *teller, const span_row_t *row)
{
    const explanation_t *const explanation = teller->explanation;
    const span_row_t *above = &explanation->path;
    bool lacks_holders = false, has_hog = false;
    for (;;) {
        tell_row(teller, row, above);
        const span_row_t *const next = row->rows.count ? row->rows.items[0] : NULL;
        lacks_holders |= row->kind == PART_LOCK && (!next || next->kind == PART_WAKER);
        has_hog |= row->kind == PART_HOG;
        if (!next || next->ns[THE_SLOW] <= (row->actor || row->kind == PART_FURTHER ? 0 : row->ns[THE_SLOW] / 2))
            break;
        above = row;
        row = next;
    }
    fputc('.', teller->out);
    const uint64_t cpu_ns = explanation->spans[THE_SLOW].cpu_ns;
    if (row->kind == PART_UNKNOWN && above == &explanation->path && cpu_ns != NOT_MEASURED)
        fprintf(teller->out, " It was on the CPU for %s in all.", TIME(cpu_ns));
    if (has_hog)
        fputs(" When the sleep was due is not recorded, but a worker sees timers only between units.", teller->out);
    if (lacks_holders)
        fputs(teller->totals->has_adapter || teller->totals->has_scheduler
                  ? " Who held the lock was not recorded. Holds are recorded from a lock's first wait on, except while "
                    "it changes hands very often."
                  : " --pthread records the lock's name and all its holders.",
              teller->out);
    return advice_on(row, teller->totals);
}

/* The largest cause, and any other with a quarter of the time. */
static void tell_path(const teller_t *teller)
{
    const span_row_t *const path = &teller->explanation->path, *const largest = with_most_extra(teller, path);
    const uint64_t quarter = extra_ns(teller, path) / 4;
    if (largest && extra_ns(teller, largest) <= quarter)
        fputs(" Its time has many causes, of which this is the largest.", teller->out);
    for (size_t i = 0; largest && i <= path->rows.count; i++) {
        const span_row_t *const row = i ? path->rows.items[i - 1] : largest;
        const char *const advice =
            !i || (row != largest && extra_ns(teller, row) > quarter) ? tell_cause(teller, row) : NULL;
        if (advice)
            fprintf(teller->out, " %s", advice);
    }
}

static void tell_why(const teller_t *teller)
{
    const span_row_t *const inner = tell_inner_span(teller);
    if (inner && inner->kind == PART_STALL) {
        fputs(" The program is not at fault; TICKTRAIL_ON_FULL=drop or a larger TICKTRAIL_RING_SIZE avoids that.",
              teller->out);
        return;
    }
    tell_mark(teller);
    tell_path(teller);
}

static char *told(teller_t teller, void (*tell)(const teller_t *))
{
    char *text = NULL;
    size_t size;
    teller.out = xchecked(open_memstream(&text, &size));
    tell(&teller);
    fclose(teller.out);
    char *const trimmed = xstrdup((char *)xchecked(text) + (*text == ' '));
    free(text);
    return trimmed;
}

void verdict_make(explanation_t *explanation, const model_totals_t *totals)
{
    const span_facts_t *const spans = explanation->spans;
    const teller_t teller = {NULL, explanation, totals,
                             spans[THE_NORMAL].run && share_of(spans[THE_SLOW].ns, spans[THE_NORMAL].ns) >= STANDS_OUT};
    explanation->opening = told(teller, tell_which);
    explanation->verdict = told(teller, tell_why);
}
