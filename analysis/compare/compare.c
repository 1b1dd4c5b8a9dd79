#include "analysis/compare/compare.h"

#include <math.h>
#include <string.h>

const naming_t table_names[TABLE_COUNT] = {[TABLE_TOTALS] = {"totals", "Totals"},
                                           [TABLE_FUNCTIONS] = {"functions", "Functions"},
                                           [TABLE_SITES] = {"sites", "Sites"},
                                           [TABLE_SPANS] = {"spans", "Spans"}};

const naming_t verdict_names[VERDICT_COUNT] = {[VERDICT_FINE] = {"fine", ""},
                                               [VERDICT_OVER] = {"over", "OVER THE LIMIT"},
                                               [VERDICT_NOISE] = {"noise", "(within the noise)"},
                                               [VERDICT_MOVED] = {"moved", "(moved from other rows)"},
                                               [VERDICT_CROWDED] = {"crowded", "(waited for cores)"}};

typedef int order_t(const figures_t *a, const figures_t *b);
typedef VECTOR(const figures_t *) figures_list_t;

static uint64_t mean_of(uint64_t sum, const side_t *side)
{
    return (sum + side->repeats / 2) / side->repeats;
}

static void add_delta(comparison_t *comparison, table_t table, const figures_t *a, const figures_t *b)
{
    const figures_t *const named = b ? b : a;
    if (!named)
        return;
    delta_t delta = {named->label, named->request, {a, b}, .growth = NAN};
    for (size_t i = 0; i < 2; i++) {
        const figures_t *const figures = delta.figures[i];
        const side_t *const side = &comparison->sides[i];
        delta.ns[i] = figures ? (uint64_t)fmin(round(figures->ns.sum / side->repeats), 0x1p63) : NOT_MEASURED;
        delta.count[i] = figures && figures->has_count ? mean_of(figures->count, side) : NOT_MEASURED;
        delta.blocked_ns[i] = figures && figures->has_blocked ? mean_of(figures->blocked_ns, side) : NOT_MEASURED;
    }
    VECTOR_PUSH(&comparison->tables[table], delta);
}

static double difference(const delta_t *delta)
{
    return (delta->figures[1] ? (double)delta->ns[1] : 0) - (delta->figures[0] ? (double)delta->ns[0] : 0);
}

static int by_request(const figures_t *a, const figures_t *b)
{
    return strcmp(a->request, b->request);
}

static int by_name(const figures_t *a, const figures_t *b)
{
    return strcmp(a->label, b->label);
}

static int by_label(const figures_t *a, const figures_t *b)
{
    return by_name(a, b) ? by_name(a, b) : by_request(a, b);
}

static int by_function(const figures_t *a, const figures_t *b)
{
    const int order = strcmp(a->function, b->function);
    return order ? order : by_request(a, b);
}

static int by_order_then_line(const void *left, const void *right, void *context)
{
    const figures_t *const a = *(const figures_t *const *)left, *const b = *(const figures_t *const *)right;
    const int order = (*(order_t **)context)(a, b);
    return order ? order : COMPARE(a->line, b->line);
}

/* How many from `at` on are equal to `figures`. */
static size_t count_equal(const figures_list_t *list, size_t at, const figures_t *figures, order_t *order)
{
    size_t count = 0;
    while (at + count < list->count && order(list->items[at + count], figures) == 0)
        count++;
    return count;
}

/* Where both sides have equally many rows that `order` cannot tell apart, pairs them by line; a request alone must be
 * unique. The rest stay. */
static void match(comparison_t *comparison, table_t table, figures_list_t sides[2], order_t *order)
{
    for (size_t side = 0; side < 2; side++)
        if (sides[side].count)
            qsort_r(sides[side].items, sides[side].count, VECTOR_ITEM_SIZE(&sides[side]), by_order_then_line, &order);
    size_t at[2] = {0, 0}, kept[2] = {0, 0};
    while (at[0] < sides[0].count || at[1] < sides[1].count) {
        const size_t lead = at[0] == sides[0].count ||
                            (at[1] < sides[1].count && order(sides[1].items[at[1]], sides[0].items[at[0]]) < 0);
        const figures_t *const first = sides[lead].items[at[lead]];
        const size_t equal[2] = {count_equal(&sides[0], at[0], first, order),
                                 count_equal(&sides[1], at[1], first, order)};
        const bool pairs = equal[0] == equal[1] && (order != by_request || (equal[0] == 1 && *first->request));
        for (size_t i = 0; pairs && i < equal[0]; i++)
            add_delta(comparison, table, sides[0].items[at[0] + i], sides[1].items[at[1] + i]);
        for (size_t side = 0; side < 2; side++) {
            for (size_t i = 0; !pairs && i < equal[side]; i++)
                sides[side].items[kept[side]++] = sides[side].items[at[side] + i];
            at[side] += equal[side];
        }
    }
    sides[0].count = kept[0];
    sides[1].count = kept[1];
}

static bool has_raw_site(const figures_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->is_raw)
            return true;
    return false;
}

static int by_size(const void *left, const void *right)
{
    const delta_t *const a = left, *const b = right;
    const int order = COMPARE(fabs(difference(b)), fabs(difference(a)));
    return order ? order : strcmp(a->label, b->label);
}

static void pair_rows(comparison_t *comparison, table_t table)
{
    figures_list_t sides[2] = {0};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < comparison->sides[side].tables[table].count; i++)
            VECTOR_PUSH(&sides[side], &comparison->sides[side].tables[table].items[i]);
    /* An edit moves lines, even onto each other's numbers, so a function's sites pair in their order if they can. */
    if (table == TABLE_SITES)
        match(comparison, table, sides, by_function);
    match(comparison, table, sides, by_label);
    match(comparison, table, sides, by_name);
    /* A's program may have been rebuilt since, which leaves its sites without function or line. */
    if (has_raw_site(&sides[0]) || has_raw_site(&sides[1]))
        match(comparison, table, sides, by_request);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side].count; i++)
            add_delta(comparison, table, side ? NULL : sides[side].items[i], side ? sides[side].items[i] : NULL);
        VECTOR_FREE(&sides[side]);
    }
    VECTOR_SORT(&comparison->tables[table], by_size);
}

static const figures_t *total_named(const side_t *side, const char *label)
{
    for (size_t i = 0; i < side->tables[TABLE_TOTALS].count; i++)
        if (strcmp(side->tables[TABLE_TOTALS].items[i].label, label) == 0)
            return &side->tables[TABLE_TOTALS].items[i];
    return NULL;
}

static void pair_total(comparison_t *comparison, const char *label)
{
    add_delta(comparison, TABLE_TOTALS, total_named(&comparison->sides[0], label),
              total_named(&comparison->sides[1], label));
}

static void measure(const comparison_t *comparison, delta_t *delta, table_t table)
{
    if (!delta->figures[0] || !delta->figures[1] || !delta->ns[0])
        return;
    estimate_t estimates[2];
    for (size_t i = 0; i < 2; i++) {
        const side_t *const side = &comparison->sides[i];
        estimates[i] = moments_estimate(delta->figures[i]->ns, side->repeats);
        /* A count of samples varies by its own square root, however alike a few repeats happen to be. */
        if (table == TABLE_FUNCTIONS)
            estimates[i].variance = fmax(estimates[i].variance, estimates[i].mean * (double)side->period_ns);
    }
    delta->growth = difference(delta) / (double)delta->ns[0];
    delta->has_interval = table == TABLE_FUNCTIONS || estimates[0].count + estimates[1].count > 2;
    delta->interval =
        delta->has_interval ? growth_interval(estimates[0], estimates[1]) : (interval_t){delta->growth, delta->growth};
}

/* A machine's load drifts between the sides, which no interval allows for. Only the kernel's events tell a wait for a
 * core from one in a call that is not traced; without them, both sides must show such waits. */
static bool only_waited_for_cores(const comparison_t *comparison, const delta_t *delta)
{
    estimate_t calm[2];
    for (size_t i = 0; i < 2; i++) {
        const side_t *const side = &comparison->sides[i];
        const bool is_crowded = side->crowded_ns > side->wall_ns / 20;
        if (delta->figures[i]->calm_repeats != side->repeats || !(is_crowded || (side->has_kernel && i == 0)))
            return false;
        calm[i] = moments_estimate(delta->figures[i]->calm_ns, side->repeats);
    }
    return calm[0].mean > 0 && growth_interval(calm[0], calm[1]).low <= comparison->rules.limit;
}

/* A thread's work is cut wherever a call happened to block, so two rows are the same work only if cut alike. */
static bool has_moved(const comparison_t *comparison, const delta_t *delta, table_t table, double shrunk_ns)
{
    const side_t *const sides = comparison->sides;
    if (table == TABLE_SITES && !sides[1].has_scheduler && delta->count[0] != delta->count[1])
        return true;
    const bool can_move =
        table == TABLE_SITES || (table == TABLE_FUNCTIONS && sides[0].repeats + sides[1].repeats == 2);
    return can_move && shrunk_ns >= difference(delta) / 2;
}

static verdict_t judge(const comparison_t *comparison, const delta_t *delta, table_t table, double shrunk_ns)
{
    const rules_t *const rules = &comparison->rules;
    const side_t *const b = &comparison->sides[1];
    if (!(delta->growth > rules->limit) || !(delta->figures[1]->gate & rules->gates) ||
        (table != TABLE_TOTALS && share_of(delta->ns[1], mean_of(b->table_ns[table], b)) < rules->floor))
        return VERDICT_FINE;
    if (delta->interval.low <= rules->limit)
        return VERDICT_NOISE;
    if (has_moved(comparison, delta, table, shrunk_ns))
        return VERDICT_MOVED;
    return only_waited_for_cores(comparison, delta) ? VERDICT_CROWDED : VERDICT_OVER;
}

comparison_t compare(const side_t sides[2], rules_t rules)
{
    comparison_t comparison = {sides, .rules = rules};
    pair_total(&comparison, "wall");
    for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
        pair_total(&comparison, phase_names[phase].key);
    pair_total(&comparison, "longest_chain");
    for (table_t table = 0; table < TABLE_COUNT; table++) {
        if (table != TABLE_TOTALS)
            pair_rows(&comparison, table);
        const deltas_table_t *const rows = &comparison.tables[table];
        double shrunk_ns = 0;
        for (size_t i = 0; i < rows->count; i++) {
            measure(&comparison, &rows->items[i], table);
            shrunk_ns += fmax(0, -difference(&rows->items[i]));
        }
        for (size_t i = 0; i < rows->count; i++)
            rows->items[i].verdict = judge(&comparison, &rows->items[i], table, shrunk_ns);
    }
    return comparison;
}

void comparison_free(comparison_t *comparison)
{
    for (size_t table = 0; table < TABLE_COUNT; table++)
        VECTOR_FREE(&comparison->tables[table]);
}
