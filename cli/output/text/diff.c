#include "cli/output/text/diff.h"

#include <math.h>
#include <string.h>

enum { SHOWN_ROWS = 12, MARKDOWN_ROWS = 5 };

static figure_t figure_or_dash(figure_t (*format)(uint64_t), uint64_t value)
{
    return value == NOT_MEASURED ? (figure_t){"-"} : format(value);
}

static figure_t format_growth(const delta_t *delta)
{
    figure_t figure = {"-"};
    if (!isnan(delta->growth))
        snprintf(figure.text, sizeof figure.text, "%+.1f%%", 100 * delta->growth);
    else if (!delta->figures[0] || !delta->figures[1])
        return delta->figures[0] ? (figure_t){"gone"} : (figure_t){"new"};
    return figure;
}

figure_t format_interval(const delta_t *delta)
{
    figure_t figure = {"-"};
    if (delta->has_interval)
        snprintf(figure.text, sizeof figure.text, delta->interval.high < 100 ? "%+.1f%% to %+.1f%%" : "%+.1f%% or more",
                 100 * delta->interval.low, 100 * delta->interval.high);
    return figure;
}

static bool has_intervals(const comparison_t *comparison, table_t table)
{
    return table == TABLE_FUNCTIONS || comparison->sides[0].repeats + comparison->sides[1].repeats > 2;
}

static void print_table(const comparison_t *comparison, table_t table)
{
    const deltas_table_t *const rows = &comparison->tables[table];
    const bool has_counts = table == TABLE_SITES || table == TABLE_SPANS;
    if (!rows->count)
        return;
    printf("\n%-9s %2s %9s %9s", table_names[table].title, "A", "B", "change");
    if (has_intervals(comparison, table))
        printf(" %20s", "95% interval");
    if (has_counts)
        printf(" %11s %11s %9s %9s", "count A", "count B", "blocked A", "blocked B");
    putchar('\n');
    size_t hidden = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const delta_t *const delta = &rows->items[i];
        if (i >= SHOWN_ROWS && delta->verdict != VERDICT_OVER) {
            hidden++;
            continue;
        }
        printf("%12s %9s %9s", figure_or_dash(format_duration, delta->ns[0]).text,
               figure_or_dash(format_duration, delta->ns[1]).text, format_growth(delta).text);
        if (has_intervals(comparison, table))
            printf(" %20s", format_interval(delta).text);
        if (has_counts)
            printf(" %11s %11s %9s %9s", figure_or_dash(format_count, delta->count[0]).text,
                   figure_or_dash(format_count, delta->count[1]).text,
                   figure_or_dash(format_duration, delta->blocked_ns[0]).text,
                   figure_or_dash(format_duration, delta->blocked_ns[1]).text);
        printf("  %s%s%s%s%s\n", delta->label, *delta->request ? " " : "", delta->request, delta->verdict ? "  " : "",
               verdict_names[delta->verdict].title);
    }
    if (hidden)
        printf("  and %zu smaller changes\n", hidden);
}

void print_comparison(const comparison_t *comparison)
{
    for (size_t i = 0; i < 2; i++)
        printf(comparison->sides[i].repeats > 1 ? "%c: %s, the mean of %u repeats\n" : "%c: %s\n", "AB"[i],
               comparison -> sides[i].title, comparison->sides[i].repeats);
    for (table_t table = 0; table < TABLE_COUNT; table++)
        print_table(comparison, table);
}

/* As a code span, in which nothing is markup, a link or a mention. Only a table's own bar has to be escaped. */
static void print_code(const char *text)
{
    size_t longest = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = max_u64(longest, strspn(at, "`"));
    for (size_t end = 0; end < 2 && *text; end++) {
        fputs(longest && end ? " " : "", stdout);
        for (size_t i = 0; i <= longest; i++)
            putchar('`');
        fputs(longest && !end ? " " : "", stdout);
        for (const char *at = text; !end && *at; at++)
            printf(*at == '|' ? "\\%c" : "%c", *at);
    }
}

static void print_markdown_row(const delta_t *delta, table_t table)
{
    static const char *const kinds[TABLE_COUNT] = {"", "function ", "site ", "span "};
    printf("| %s", kinds[table]);
    print_code(delta->label);
    fputs(*delta->request ? " " : "", stdout);
    print_code(delta->request);
    printf(" | %s | %s | %s | %s | %s |\n", figure_or_dash(format_duration, delta->ns[0]).text,
           figure_or_dash(format_duration, delta->ns[1]).text, format_growth(delta).text, format_interval(delta).text,
           delta->verdict == VERDICT_OVER ? "**over the limit**" : verdict_names[delta->verdict].title);
}

void print_comparison_as_markdown(const comparison_t *comparison)
{
    size_t failures = 0;
    puts("| | A | B | Change | 95% interval | |\n|---|--:|--:|--:|--:|---|");
    for (table_t table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; i < comparison->tables[table].count; i++) {
            const delta_t *const delta = &comparison->tables[table].items[i];
            const gate_t gate = delta->figures[delta->figures[1] != NULL]->gate;
            failures += delta->verdict == VERDICT_OVER;
            if (delta->verdict == VERDICT_OVER ||
                (gate & comparison->rules.gates && (table == TABLE_TOTALS || i < MARKDOWN_ROWS)))
                print_markdown_row(delta, table);
        }
    }
    for (size_t i = 0; i < 2; i++) {
        printf("%s%c is ", i ? " " : "\n", "AB"[i]);
        print_code(comparison->sides[i].title);
        printf(comparison->sides[i].repeats > 1 ? ", %u repeats." : ", one run.", comparison->sides[i].repeats);
    }
    if (isfinite(comparison->rules.limit))
        printf(failures ? " **Failed** at a limit of %g%%." : " Passed at a limit of %g%%.",
               100 * comparison->rules.limit);
    putchar('\n');
}
