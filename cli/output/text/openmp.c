#include "cli/output/text/report.h"

static void print_regions(const page_t *page, const openmp_summary_t *openmp)
{
    if (openmp->regions.count)
        fprintf(page->out, "\nOpenMP  time %9s %7s  efficiency = balance x serialisation x transfer  region\n", "count",
                "threads");
    for (size_t i = 0; i < openmp->regions.count && i < page->rows; i++) {
        const region_row_t *const row = &openmp->regions.items[i];
        fprintf(page->out, "%12s %9s %7u %11s %9s %15s %10s  %s\n", TIME(row->sums.total_ns), COUNT(row->sums.count),
                row->sums.threads, format_share(row->parallel).text, format_share(row->load_balance).text,
                format_share(row->serialisation).text, format_share(row->transfer).text, row->site->label);
    }
    print_hidden(page, elapsed(page->rows, openmp->regions.count));
}

static void print_loops(const page_t *page, const openmp_summary_t *openmp)
{
    if (openmp->loops.count)
        fprintf(page->out, "\nLoops   work %9s %8s %8s %8s  %-12s loop\n", "count", "mean", "busiest", "gain",
                "schedule");
    for (size_t i = 0; i < openmp->loops.count && i < page->rows; i++) {
        const loop_row_t *const row = &openmp->loops.items[i];
        char *const schedule = loop_schedule(row);
        fprintf(page->out, "%12s %9s %8s %8s %8s  %-12s %s\n", TIME(row->sums.work_ns), COUNT(row->sums.count),
                TIME(row->sums.mean_ns), TIME(row->sums.most_ns), TIME(row->gain_ns), schedule, row->site->label);
        free(schedule);
    }
    print_hidden(page, elapsed(page->rows, openmp->loops.count));
}

void print_openmp(const page_t *page, const summary_t *summary)
{
    print_regions(page, &summary->openmp);
    print_loops(page, &summary->openmp);
}
