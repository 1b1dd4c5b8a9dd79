#include "cli/output/text/report.h"

#include "base/alloc.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Besides the longest, a table has this many of the largest by each other measure. */
enum { RUNNERS_UP = 2 };

/* Of a plain thread's work, samples say more than the calls between which it lies. */
static bool shows_sites(const summary_t *summary)
{
    return summary->totals->has_tasks || !summary->profile.sampled_ns[IN_ALL];
}

size_t text_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40 ? size.ws_col : 110;
}

void print_wrapped(const page_t *page, const char *lead, char *text)
{
    const size_t indent = strlen(lead);
    size_t column = indent;
    fputs(lead, page->out);
    char *rest;
    for (const char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (column > indent && column + 1 + strlen(word) >= page->width) {
            fprintf(page->out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(page->out, "%s%s", column > indent ? " " : "", word);
    }
    fputc('\n', page->out);
    free(text);
}

void print_headline(const page_t *page, const summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    fprintf(page->out, "%s: %s wall time, %s events, %s lost", summary->title, TIME(summary->wall_ns),
            COUNT(totals->events), COUNT(totals->lost - totals->before_joining));
    if (summary->units && totals->has_scheduler)
        fprintf(page->out, ", %s unit%s", COUNT(summary->units), summary->units == 1 ? "" : "s");
    fputc('\n', page->out);
    if (totals->kernel)
        fprintf(page->out, "Kernel events: switches, %s samples a second, %s.\n",
                COUNT((1000000000 + totals->period_ns / 2) / totals->period_ns),
                totals->kernel == KERNEL_FULL ? "wake-ups and blocked stacks"
                                              : "but no wake-ups or blocked stacks without privileges");
}

void print_scheduling(const page_t *page, const summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    int printed = 0;
    if (!totals->has_tasks)
        return;
    if (summary->knows_ready)
        printed += fprintf(page->out, "  Idle while work was ready: %s (%s).", TIME(totals->idle_ready_ns),
                           SHARE(totals->idle_ready_ns, summary->thread_ns));
    if (model_saw(totals, TT_STEAL) || summary->measured[PHASE_ASSIGNER])
        printed += fprintf(page->out, "  Steals: %s.", COUNT(totals->steals));
    if (summary->overhead_ns != NOT_MEASURED)
        printed += fprintf(
            page->out, "  %s: %s%s.", totals->has_scheduler ? "Overhead per request" : "Between two pieces of work",
            TIME(summary->overhead_ns),
            summary->overhead_is_median && totals->has_scheduler ? " (the median gap between units)" : "");
    if (printed)
        fputc('\n', page->out);
}

static bool can_draw_blocks(void)
{
    const locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    const bool is_utf8 = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    if (locale)
        freelocale(locale);
    return is_utf8;
}

static void print_bars(const page_t *page, const histogram_t *histogram, uint32_t first, uint32_t last)
{
    static const char *const bars[2][9] = {{" ", ".", ":", "-", "=", "+", "*", "#", "@"},
                                           {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    const bool blocks = can_draw_blocks();
    uint64_t counts[64], most = 1;
    for (uint32_t octave = first; octave <= last; octave++) {
        counts[octave] = histogram_octave(histogram, octave);
        most = counts[octave] > most ? counts[octave] : most;
    }
    for (uint32_t octave = first; octave <= last; octave++)
        fputs(bars[blocks][counts[octave] ? 1 + counts[octave] * 7 / most : 0], page->out);
}

void print_histograms(const page_t *page, const summary_t *summary)
{
    const histogram_t *const spreads = summary->tally->spreads;
    uint32_t first = 64, last = 0;
    for (size_t i = 0; i < SPREAD_BETWEEN; i++) {
        if (spreads[i].count) {
            first = octave_of(spreads[i].least) < first ? octave_of(spreads[i].least) : first;
            last = octave_of(spreads[i].most) > last ? octave_of(spreads[i].most) : last;
        }
    }
    if (first > last || !shows_sites(summary))
        return;
    fprintf(page->out, "\n%-18s %8s %8s %8s  histogram: %s to %s, doubling\n", "Durations", "p50", "p99", "max",
            TIME(first ? UINT64_C(1) << first : 0), TIME(UINT64_C(2) << last));
    for (size_t i = 0; i < SPREAD_BETWEEN; i++) {
        if (!spreads[i].count)
            continue;
        fprintf(page->out, "  %-16s %8s %8s %8s  |",
                i == SPREAD_UNIT && !summary->totals->has_scheduler ? "work at a time" : spread_names[i].title,
                TIME(histogram_quantile(&spreads[i], 0.5)), TIME(histogram_quantile(&spreads[i], 0.99)),
                TIME(spreads[i].most));
        print_bars(page, &spreads[i], first, last);
        fputs("|\n", page->out);
    }
}

/* Counter -1 is the time blocked. */
static uint64_t measure_of(const entry_t *entry, int counter)
{
    if (counter < 0)
        return entry->sums.blocked_ns;
    return sums_have_counter(&entry->sums, counter) ? entry->sums.counters[counter] : 0;
}

static bool is_runner_up(const entries_t *entries, const entry_t *entry, int counter)
{
    size_t larger = 0;
    for (size_t i = 0; i < entries->count && larger < RUNNERS_UP; i++) {
        const entry_t *const other = &entries->items[i];
        larger += measure_of(other, counter) > measure_of(entry, counter) ||
                  (measure_of(other, counter) == measure_of(entry, counter) && other < entry);
    }
    return larger < RUNNERS_UP;
}

/* Cycles and instructions show as IPC, and CPU time as the time off the CPU. */
static bool has_column(const summary_t *summary, int counter)
{
    const bool has_ipc = summary->cycles >= 0 && summary->instructions >= 0;
    return counter != summary->cpu_time &&
           !(has_ipc && (counter == summary->cycles || counter == summary->instructions));
}

static bool is_shown(const page_t *page, const summary_t *summary, const entries_t *entries, size_t index)
{
    const entry_t *const entry = &entries->items[index];
    bool shown = index < page->rows;
    for (int counter = -1; counter < (int)input_counter_count(summary->tally->input) && !shown; counter++)
        shown = (counter < 0 || has_column(summary, counter)) && measure_of(entry, counter) &&
                is_runner_up(entries, entry, counter);
    return shown;
}

/* The headings if `entry` is NULL. */
static void print_counters(const page_t *page, const summary_t *summary, const entry_t *entry)
{
    if (summary->cycles >= 0 && summary->instructions >= 0) {
        if (entry && entry_ipc(summary, entry) > 0)
            fprintf(page->out, " %5.2f", entry_ipc(summary, entry));
        else
            fprintf(page->out, " %5s", entry ? "-" : "IPC");
    }
    for (int counter = 0; counter < (int)input_counter_count(summary->tally->input); counter++) {
        if (!has_column(summary, counter))
            continue;
        const char *const name = input_counter_name(summary->tally->input, (size_t)counter);
        const figure_t value = entry && sums_have_counter(&entry->sums, counter)
                                   ? format_count(entry->sums.counters[counter])
                                   : (figure_t){"-"};
        fprintf(page->out, " %*s", strlen(name) > 13 ? (int)strlen(name) : 13, entry ? value.text : name);
    }
}

static void print_time_if(const page_t *page, bool known, uint64_t ns)
{
    fprintf(page->out, " %8s", known ? TIME(ns) : "-");
}

void print_hidden(const page_t *page, size_t hidden)
{
    if (hidden)
        fprintf(page->out, "  and %s more\n", COUNT(hidden));
}

void print_sites(const page_t *page, const summary_t *summary)
{
    const bool has_units = summary->totals->has_scheduler;
    if (!summary->sites.count || !shows_sites(summary) || (summary->totals->has_messages && !summary->units))
        return;
    fprintf(page->out, "\nSites   work  share %11s %8s%s%s", has_units ? "units" : "count", "p50",
            summary->knows_blocked ? "  blocked" : "", summary->measured[PHASE_OFF_CPU] ? "  off-CPU" : "");
    print_counters(page, summary, NULL);
    fputs(has_units ? "  where the units end\n" : "  the call that ends the work\n", page->out);
    size_t hidden = 0;
    for (size_t i = 0; i < summary->sites.count; i++) {
        const entry_t *const entry = &summary->sites.items[i];
        const sums_t *const sums = &entry->sums;
        if (!entry_has_figures(entry) || !is_shown(page, summary, &summary->sites, i)) {
            hidden += entry_has_figures(entry);
            continue;
        }
        fprintf(page->out, "%12s %6s %11s", TIME(sums->total_ns), SHARE(sums->total_ns, summary->ns[PHASE_WORK]),
                COUNT(sums->count));
        print_time_if(page, sums->lengths.count, histogram_quantile(&sums->lengths, 0.5));
        if (summary->knows_blocked)
            print_time_if(page, sums->blocks, sums->blocked_ns);
        if (summary->measured[PHASE_OFF_CPU])
            print_time_if(page, true, sums->off_cpu_ns);
        print_counters(page, summary, entry);
        fprintf(page->out, "  %s%s%s\n", entry->label, *entry->request ? " " : "", entry->request);
    }
    print_hidden(page, hidden);
}

void print_spans(const page_t *page, const summary_t *summary)
{
    if (!summary->spans.count)
        return;
    fprintf(page->out, "\nSpans  total %8s %11s %8s %8s %8s%s", "self", "count", "p50", "p99", "max",
            summary->knows_blocked ? "  blocked" : "");
    print_counters(page, summary, NULL);
    fputs("  name\n", page->out);
    size_t hidden = 0;
    for (size_t i = 0; i < summary->spans.count; i++) {
        const entry_t *const entry = &summary->spans.items[i];
        const sums_t *const sums = &entry->sums;
        if (!is_shown(page, summary, &summary->spans, i)) {
            hidden++;
            continue;
        }
        fprintf(page->out, "%12s %8s %11s", TIME(sums->total_ns), TIME(sums->self_ns), COUNT(sums->count));
        print_time_if(page, sums->lengths.count, histogram_quantile(&sums->lengths, 0.5));
        print_time_if(page, sums->lengths.count, histogram_quantile(&sums->lengths, 0.99));
        print_time_if(page, sums->lengths.count, sums->lengths.most);
        if (summary->knows_blocked)
            print_time_if(page, sums->knows_blocked, sums->blocked_ns);
        print_counters(page, summary, entry);
        fprintf(page->out, "  %s%s%s\n", entry->label,
                !*entry->site->raw                ? ""
                : sums->other_ns < sums->total_ns ? ", most of all at "
                                                  : " at ",
                *entry->site->raw ? entry->site->label : "");
    }
    print_hidden(page, hidden);
}

void print_marks(const page_t *page, const summary_t *summary)
{
    if (summary->marks.count)
        fprintf(page->out, "\nMarks  count %8s %8s  name\n", "first", "last");
    for (size_t i = 0; i < summary->marks.count && i < page->rows; i++) {
        const mark_row_t *const row = &summary->marks.items[i];
        fprintf(page->out, "%12s %8s %8s  %s%s%s\n", COUNT(row->sums->count), TIME(row->sums->first_ts),
                TIME(row->sums->last_ts), row->name, row->sums->site ? " at " : "",
                row->sums->site ? row->site->label : "");
    }
    print_hidden(page, elapsed(page->rows, summary->marks.count));
    if (summary->gauges.count)
        fprintf(page->out, "\nGauges count %13s %13s %13s %13s  name\n", "min", "mean", "max", "last");
    for (size_t i = 0; i < summary->gauges.count && i < page->rows; i++) {
        const mark_sums_t *const sums = summary->gauges.items[i].sums;
        fprintf(page->out, "%12s %13s %13.1f %13s %13s  %s\n", COUNT(sums->count), COUNT(sums->least),
                sums->total / (double)sums->count, COUNT(sums->most), COUNT(sums->last), summary->gauges.items[i].name);
    }
    print_hidden(page, elapsed(page->rows, summary->gauges.count));
}

void print_path(const page_t *page, const summary_t *summary)
{
    const chain_t *const path = summary->path;
    if (!path)
        return;
    const uint64_t total = path->end - path->start;
    fprintf(page->out, "\nCritical path%s: %s", summary->totals->is_snapshot ? " of the whole window" : "",
            TIME(total));
    const char *separator = " = ";
    for (size_t kind = 0; kind < SEGMENT_KIND_COUNT; kind++) {
        if (share_of(path->ns[kind], total) >= 0.0005) {
            fprintf(page->out, "%s%s %s", separator, SHARE(path->ns[kind], total), segment_names[kind].title);
            separator = ", ";
        }
    }
    fputc('\n', page->out);
    print_path_code(page, summary);
    for (size_t i = 0; i < summary->path_sites.count && shows_sites(summary); i++) {
        const entry_t *const entry = summary->path_sites.items[i];
        const double share = share_of(entry->path_work_ns + entry->path_wait_ns, total);
        if (share >= (i < page->rows ? 0.005 : 0.2))
            fprintf(page->out, "%12s work %8s waits %5s  %s%s%s\n", TIME(entry->path_work_ns),
                    TIME(entry->path_wait_ns), format_share(share).text, entry->label, *entry->request ? " " : "",
                    entry->request);
    }
    print_path_waits(page, summary);
    if (summary->parallelism > 0)
        fprintf(page->out, "  Parallelism: %.2f reached, at most %.2f possible (%s of work, %s %s).\n",
                share_of(summary->ns[PHASE_WORK], summary->wall_ns), summary->parallelism,
                TIME(summary->ns[PHASE_WORK]),
                TIME(max_u64(summary->longest_ns, min_u64(summary->serial_ns, summary->wall_ns))),
                summary->serial_ns > path_longest_work_ns(summary->tally->path) ? "under one lock"
                                                                                : "on its longest chain");
}

void print_caveats(const page_t *page, const summary_t *summary)
{
    fputc('\n', page->out);
    const uint64_t stall_ns = summary->stall_ns;
    const bool knows_collector = summary->collector_ns != NOT_MEASURED;
    if (summary->tracing_ns == NOT_MEASURED)
        print_wrapped(page, "",
                      xprintf("Tracing's own cost: no estimate without run.json, and %s in stalls.", TIME(stall_ns)));
    else
        print_wrapped(
            page, "",
            xprintf("Tracing's own cost: an estimated %s (%s of the busy time, spread over the figures above), "
                    "and %s in stalls.%s%s%s",
                    TIME(summary->tracing_ns), SHARE(min_u64(summary->tracing_ns, summary->busy_ns), summary->busy_ns),
                    TIME(stall_ns), knows_collector ? " The collector used " : "",
                    knows_collector ? TIME(summary->collector_ns) : "", knows_collector ? " of CPU time." : ""));
    for (size_t i = 0; i < (page->own_notes_only ? summary->own_notes : summary->notes.count); i++)
        print_wrapped(page, "Note: ", xstrdup(summary->notes.items[i]));
}

void print_findings(const page_t *page, const summary_t *summary)
{
    if (summary->findings.count)
        fputs(summary->totals->is_snapshot ? "\nFindings on the whole window\n" : "\nFindings\n", page->out);
    for (size_t i = 0; i < summary->findings.count; i++) {
        char lead[32];
        snprintf(lead, sizeof lead, "  %zu. ", i + 1);
        print_wrapped(page, lead, xstrdup(summary->findings.items[i].text));
    }
}

void print_sections(const page_t *page, const summary_t *summary)
{
    print_findings(page, summary);
    if (!summary->totals->is_snapshot)
        print_outlook(page, summary);
    print_path(page, summary);
    print_locks(page, summary);
    print_mpi_waits(page, summary);
    if (summary->totals->has_tasks || !summary->totals->has_messages) /* or the ranks say it all */
        print_time_split(page, summary, "Time", summary->rows.items, summary->rows.count);
    print_scheduling(page, summary);
    print_histograms(page, summary);
    print_ranks(page, summary);
    print_openmp(page, summary);
    print_sites(page, summary);
    print_spans(page, summary);
    print_marks(page, summary);
    print_caveats(page, summary);
}
