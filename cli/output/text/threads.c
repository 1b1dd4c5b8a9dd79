/* The table of where each thread's time went. */
#include "cli/output/text/report.h"

#include "base/alloc.h"

#include <string.h>

typedef VECTOR(thread_row_t) thread_rows_t;

/* The kernel's events tell why a thread was off the CPU. */
static const char *title_of(const summary_t *summary, size_t phase)
{
    if (summary->totals->kernel && phase == PHASE_OFF_CPU)
        return "runnable";
    return phase == PHASE_IDLE && !summary->totals->has_tasks ? "blocked" : phase_names[phase].title;
}

static bool has_column(const summary_t *summary, size_t phase)
{
    const bool is_rare = phase == PHASE_STALL || phase == PHASE_UNKNOWN;
    return summary->measured[phase] &&
           !(is_rare && !summary->totals->has_scheduler && share_of(summary->ns[phase], summary->thread_ns) < 0.0005);
}

static void print_row(const page_t *page, const summary_t *summary, int width, const char *label,
                      const thread_row_t *row)
{
    fprintf(page->out, "  %-*s", width, label);
    for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
        if (has_column(summary, phase))
            fprintf(page->out, " %7.1f%%", 100 * share_of(row->ns[phase], row->total_ns));
    fprintf(page->out, " %9s\n", TIME(row->total_ns));
}

static thread_row_t sum_rows(const thread_row_t *rows, size_t first, size_t end)
{
    thread_row_t sum = {0};
    for (size_t i = first; i < end; i++) {
        for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
            sum.ns[phase] += rows[i].ns[phase];
        sum.total_ns += rows[i].total_ns;
    }
    return sum;
}

static int by_name(const void *left, const void *right)
{
    const thread_row_t *const a = left, *const b = right;
    return strcmp(a->name, b->name) ? strcmp(a->name, b->name) : COMPARE(a->pid, b->pid);
}

static int by_work(const void *left, const void *right)
{
    const thread_row_t *const a = left, *const b = right;
    return a->ns[PHASE_WORK] != b->ns[PHASE_WORK] ? COMPARE(b->ns[PHASE_WORK], a->ns[PHASE_WORK])
                                                  : strcmp(a->label, b->label);
}

/* A row for each name, with a label to be freed. */
static thread_rows_t group_by_name(const thread_row_t *rows, size_t count)
{
    thread_rows_t sorted = {0}, groups = {0};
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&sorted, rows[i]);
    VECTOR_SORT(&sorted, by_name);
    for (size_t first = 0, processes = 1, end = 1; end <= count; end++) {
        if (end < count && strcmp(sorted.items[end].name, sorted.items[first].name) == 0) {
            processes += sorted.items[end].pid != sorted.items[end - 1].pid;
            continue;
        }
        thread_row_t group = sum_rows(sorted.items, first, end);
        group.label = end - first == 1 ? xstrdup(sorted.items[first].label)
                                       : xprintf("%s, %s %s", sorted.items[first].name,
                                                 COUNT(processes > 1 ? processes : end - first),
                                                 processes > 1 ? "processes" : "threads");
        VECTOR_PUSH(&groups, group);
        first = end;
        processes = 1;
    }
    VECTOR_FREE(&sorted);
    VECTOR_SORT(&groups, by_work);
    return groups;
}

static void print_rows(const page_t *page, const summary_t *summary, const char *heading, const thread_row_t *rows,
                       size_t count)
{
    const size_t shown = count <= 3 * page->rows + 1 ? count : 3 * page->rows;
    int width = 16;
    for (size_t i = 0; i < shown; i++)
        width = (int)strlen(rows[i].label) > width ? (int)strlen(rows[i].label) : width;
    fprintf(page->out, "\n%-*s", width + 2, heading);
    for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
        if (has_column(summary, phase))
            fprintf(page->out, " %8s", title_of(summary, phase));
    fprintf(page->out, " %9s\n", "total");
    for (size_t i = 0; i < shown; i++)
        print_row(page, summary, width, rows[i].label, &rows[i]);
    if (shown < count) {
        const thread_row_t rest = sum_rows(rows, shown, count);
        char *const label = xprintf("%zu more", count - shown);
        print_row(page, summary, width, label, &rest);
        free(label);
    }
    const thread_row_t all = sum_rows(rows, 0, count);
    if (count > 1)
        print_row(page, summary, width, "all", &all);
}

void print_time_split(const page_t *page, const summary_t *summary, const char *heading, const thread_row_t *rows,
                      size_t count)
{
    if (!count || !(summary->measured[PHASE_WORK] || summary->measured[PHASE_IDLE]))
        return;
    if (!summary->totals->kernel || count <= 2 * page->rows) {
        print_rows(page, summary, heading, rows, count);
        return;
    }
    thread_rows_t groups = group_by_name(rows, count);
    print_rows(page, summary, heading, groups.items, groups.count);
    for (size_t i = 0; i < groups.count; i++)
        free(groups.items[i].label);
    VECTOR_FREE(&groups);
}
