#include "cli/output/text/span.h"

#include "analysis/read/snapshot.h"
#include "analysis/read/text.h"
#include "base/alloc.h"

static void print_trigger(const page_t *page, const run_t *run, const cJSON *trigger)
{
    char *const words = trigger_words(trigger);
    char *const where = text_printable(text_of(run_text(&(run_t){.info = trigger}, "run", "")));
    fprintf(page->out, "  at %s: %s", TIME(snapshot_number(trigger, "ts") + (uint64_t)run->offset_ns), words);
    if (snapshot_number(trigger, "end_ns"))
        fprintf(page->out, ", by one of %s",
                TIME(elapsed(snapshot_number(trigger, "begin_ns"), snapshot_number(trigger, "end_ns"))));
    if (snapshot_number(trigger, "value"))
        fprintf(page->out, ", with %s", COUNT(snapshot_number(trigger, "value")));
    if (*where && strcmp(where, run_text(run, "snapshot.of", "")) != 0)
        fprintf(page->out, ", in %s", where);
    fputc('\n', page->out);
    free(words);
    free(where);
}

void print_triggers(const page_t *page, const summary_t *summary)
{
    const run_t *const run = summary_snapshot_run(summary);
    if (!run)
        return;
    const cJSON *const snapshot = snapshot_in(run->info);
    char *const of = text_printable(text_of(run_text(run, "snapshot.of", "a run")));
    fprintf(page->out, "A snapshot of %s, from %s to %s into the run. It was triggered\n", of,
            TIME(summary->totals->start), TIME(summary->totals->end));
    free(of);
    size_t shown = 0;
    for (const cJSON *trigger = snapshot_triggers(snapshot); trigger && shown < page->rows;
         trigger = trigger->next, shown++)
        print_trigger(page, run, trigger);
    print_hidden(page, snapshot_trigger_count(snapshot) - shown);
    const uint64_t skipped = snapshot_number(snapshot, "skipped");
    if (skipped)
        fprintf(page->out, "Triggers that got no snapshot since the last one: %s.\n", COUNT(skipped));
}

static bool is_worth_showing(const explanation_t *explanation, const span_row_t *row, int depth)
{
    if (row->kind == PART_MARK || row->kind == PART_SPAN)
        return true;
    const bool compares = depth == 0 && row->ns[THE_NORMAL] > explanation->spans[THE_NORMAL].ns / 10;
    return compares || row->ns[THE_SLOW] > explanation->spans[THE_SLOW].ns / 50;
}

static figure_t cell_of(const span_row_t *row, specimen_name_t which)
{
    figure_t cell = {"-"};
    if (row->count[which] && row->kind == PART_MARK)
        snprintf(cell.text, sizeof cell.text, "%.26s x", COUNT(row->count[which]));
    else if (row->count[which])
        cell = format_duration(row->ns[which]);
    return cell;
}

static void print_row(const page_t *page, const explanation_t *explanation, const span_row_t *row, int depth)
{
    const bool is_rough =
        row->kind == PART_FUNCTION && explanation->spans[THE_NORMAL].ns < FEW_SAMPLES * explanation->period_ns;
    char *const text = span_row_text(row);
    fprintf(page->out, "%12s %6s %9s  %*s%s", cell_of(row, THE_SLOW).text,
            row->ns[THE_SLOW] ? SHARE(row->ns[THE_SLOW], explanation->spans[THE_SLOW].ns) : "",
            is_rough ? "" : cell_of(row, THE_NORMAL).text, 2 * depth, "", text);
    free(text);
    if (row->kind == PART_MARK && row->count[THE_SLOW])
        fprintf(page->out, ", %s in", TIME(row->at_ns));
    if (row->kind == PART_SPAN && max_u64(row->count[THE_SLOW], row->count[THE_NORMAL]) > 1)
        fprintf(page->out, " (%s x, normally %s)", COUNT(row->count[THE_SLOW]), COUNT(row->count[THE_NORMAL]));
    fprintf(page->out, "%s\n", row->actor && row->rows.count ? span_row_link(row) : "");
}

/* Marks take no time, so they have a quota of their own. */
static void print_rows(const page_t *page, const explanation_t *explanation, const span_row_t *parent, int depth)
{
    size_t shown[2] = {0}, hidden = 0;
    for (size_t i = 0; i < parent->rows.count; i++) {
        const span_row_t *const row = parent->rows.items[i];
        if (!is_worth_showing(explanation, row, depth))
            continue;
        if (shown[row->kind == PART_MARK]++ >= page->rows) {
            hidden++;
            continue;
        }
        print_row(page, explanation, row, depth);
        print_rows(page, explanation, row, depth + 1);
    }
    if (hidden)
        fprintf(page->out, "%*sand %s more\n", 31 + 2 * depth, "", COUNT(hidden));
}

static void print_table(const page_t *page, const explanation_t *explanation, const span_row_t *top, const char *title)
{
    fprintf(page->out, "\n%12s %6s %9s  %s\n", "this one", "share", "normal", title);
    print_rows(page, explanation, top, 0);
}

void print_explanation(const page_t *page, const explanation_t *explanation)
{
    const span_row_t *const path = &explanation->path;
    fputc('\n', page->out);
    print_wrapped(page, "", xstrdup(explanation->opening));
    if (*explanation->verdict)
        print_wrapped(page, "  ", xstrdup(explanation->verdict));
    for (size_t i = 0; i < explanation->notes.count; i++)
        print_wrapped(page, "  Note: ", xstrdup(explanation->notes.items[i]));
    if (explanation->inner.rows.count)
        print_table(page, explanation, &explanation->inner, "the spans and marks within it");
    if (path->rows.count > 1 || (path->rows.count && path->rows.items[0]->kind != PART_UNKNOWN))
        print_table(page, explanation, path, "its critical path");
}
