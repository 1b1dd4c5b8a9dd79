#include "cli/output/text/variance.h"
#include "base/format.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED = 12, MOST_ROWS = 32, MAP_WIDTH = 64 };

typedef struct {
    char text[160];
} where_t;

static where_t where(const run_t *run, uint32_t core)
{
    where_t where;
    if (run->rank >= 0)
        snprintf(where.text, sizeof where.text, "%.100s (rank %" PRId32 "), core %" PRIu32, run->name, run->rank, core);
    else
        snprintf(where.text, sizeof where.text, "%.100s, core %" PRIu32, run->name, core);
    return where;
}

static void print_code(input_t *input, code_t code)
{
    const char *const from = input_site(input, code.from_site)->label, *const to =
                                                                           input_site(input, code.to_site)->label;
    printf("%s%s%s", piece_kind_names[code.kind],
           !code.name                ? ""
           : code.kind == PIECE_SPAN ? " "
                                     : " before ",
           input_name(input, code.name));
    if (code.from_site)
        printf(" from %s", from);
    if (code.to_site)
        printf(" to %s", to);
    putchar('\n');
}

static void print_when_and_where(const incident_t *incident, bool ended)
{
    printf("  %.3f s ", (double)incident->start_ns / 1e9);
    if (ended)
        printf("to %.3f s", (double)incident->end_ns / 1e9);
    else
        fputs("and still slow", stdout);
    printf(", %s: ", where(incident->run, incident->core).text);
}

void incident_print_text(input_t *input, const incident_t *incident, bool ended)
{
    print_when_and_where(incident, ended);
    printf("performance %.2f, %s lost, cause %s; mostly in the ", incident->performance,
           format_duration(incident->lost_ns).text, cause_names[incident->cause]);
    print_code(input, incident->code);
}

static void print_incident(input_t *input, const incident_t *incident)
{
    incident_print_text(input, incident, true);
}

static void print_shift(input_t *input, const incident_t *shift)
{
    print_when_and_where(shift, true);
    printf("%.2f times the usual CPU time; mostly in the ", 1 / shift->performance);
    print_code(input, shift->code);
}

static bool is_among_largest(const incident_t *incidents, size_t count, size_t index)
{
    size_t larger = 0;
    for (size_t i = 0; i < count && larger < MOST_LISTED; i++)
        larger += incidents[i].lost_ns > incidents[index].lost_ns ||
                  (incidents[i].lost_ns == incidents[index].lost_ns && i < index);
    return larger < MOST_LISTED;
}

static void print_list(input_t *input, const incident_t *incidents, size_t count,
                       void (*print)(input_t *, const incident_t *))
{
    for (size_t i = 0; i < count; i++)
        if (is_among_largest(incidents, count, i))
            print(input, &incidents[i]);
    if (count > MOST_LISTED)
        printf("  and %zu smaller ones, which --json lists\n", count - MOST_LISTED);
}

static void print_workload(const variance_result_t *result)
{
    static const char *const words[] = {"the instruction count", "the spans' arg", "CPU time"};
    printf("Workload: %s", words[result->workload]);
    for (workload_t other = 0; other < WORKLOAD_NONE; other++)
        if (other != result->workload && result->covered_ns[other])
            printf(", and %s for %s", words[other], format_duration(result->covered_ns[other]).text);
    printf(".\nCoverage: %.1f%% of the %s in units, spans and fragments was work that recurs.\n",
           100 * result->coverage, format_duration(result->observed_ns).text);
    printf("Performance: %.2f overall, where 1 is always as fast as at its best.\n", result->performance);
    if (result->covered_ns[WORKLOAD_CPU_TIME])
        puts("CPU time reveals only time off the CPU, not a core that ran slowly.");
}

static char cell_of(const heat_row_t *row, size_t from, size_t to)
{
    double best_ns = 0, spent_ns = 0;
    for (size_t column = from; column < to && column < HEAT_COLUMNS; column++) {
        best_ns += row->best_ns[column];
        spent_ns += row->spent_ns[column];
    }
    const int tenths = spent_ns > 0 ? (int)(10 * best_ns / spent_ns) : -1;
    return (char)(tenths < 0 ? ' ' : tenths >= 9 ? '.' : '0' + tenths);
}

static void print_map(const variance_result_t *result)
{
    const size_t rows = result->row_count < MOST_ROWS ? result->row_count : MOST_ROWS;
    size_t columns = 1, label_width = 0;
    for (size_t i = 0; i < rows; i++) {
        const size_t length = strlen(where(result->rows[i]->run, result->rows[i]->core).text);
        label_width = length > label_width ? length : label_width;
        for (size_t column = columns; column < HEAT_COLUMNS; column++)
            columns = result->rows[i]->spent_ns[column] > 0 ? column + 1 : columns;
    }
    const size_t step = (columns + MAP_WIDTH - 1) / MAP_WIDTH;
    printf("\nPerformance in tenths (. is 0.9 or more), from %.3f s, %s a column:\n",
           (double)result->heat_start_ns / 1e9, format_duration(step * result->heat_column_ns).text);
    for (size_t i = 0; i < rows; i++) {
        printf("  %-*s |", (int)label_width, where(result->rows[i]->run, result->rows[i]->core).text);
        for (size_t column = 0; column < columns; column += step)
            putchar(cell_of(result->rows[i], column, column + step));
        puts("|");
    }
    if (rows < result->row_count)
        printf("  and %zu more cores, which ticktrail report --html shows\n", result->row_count - rows);
}

static void print_findings(input_t *input, const variance_result_t *result)
{
    print_workload(result);
    print_map(result);
    if (result->incident_count == 0)
        printf("\nNo incident: that work never stayed above %.2f times its usual time.\n", result->tolerance);
    else
        printf("\n%zu incident%s:\n", result->incident_count, result->incident_count == 1 ? "" : "s");
    print_list(input, result->incidents, result->incident_count, print_incident);
    if (result->shift_count)
        puts("\nWeaker evidence: the same pair of sites took more CPU time, which more work would also explain:");
    print_list(input, result->shifts, result->shift_count, print_shift);
}

void variance_print_text(input_t *input, const variance_result_t *result)
{
    if (result->workload != WORKLOAD_NONE)
        print_findings(input, result);
    else if (result->observed_ns == 0)
        puts("Workload: none. There are no units, spans or MPI calls here to compare.");
    else
        puts("Workload: none. No work of a known size came five times, so nothing can be compared.\n"
             "Give tt_begin() the size of the span's work as its arg, or record with\n"
             "TICKTRAIL_COUNTERS=instructions or, without hardware counters, TICKTRAIL_COUNTERS=task-clock.");
    if (result->discarded)
        printf("\n%s pieces of work were not judged: events were lost or tracing stalled in them, or there were too "
               "many kinds.\n",
               format_count(result->discarded).text);
    if (result->omitted)
        printf("\nThe %s smallest findings were not kept.\n", format_count(result->omitted).text);
}
