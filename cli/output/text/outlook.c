/* The best changes and the scaling curve, or why there are none. */
#include "cli/output/text/report.h"

#include "base/alloc.h"

void print_doubts(const page_t *page, const summary_t *summary, const char *lead)
{
    const outlook_t *const outlook = &summary->outlook;
    char *text = xprintf("%s: ", lead);
    for (size_t i = 0; i < outlook->doubts.count; i++) {
        char *const longer =
            xprintf("%s%s%s", text, outlook->doubts.items[i], i + 1 < outlook->doubts.count ? "; " : ".");
        free(text);
        text = longer;
    }
    print_wrapped(page, "  ", text);
}

static void print_scaling(const page_t *page, const outlook_t *outlook)
{
    if (outlook->useful_cores == 1) {
        fputs("  A second core would not help.\n", page->out);
        return;
    }
    fprintf(page->out, "%12s", "cores");
    for (size_t i = 0; i < SCALING_POINTS; i++)
        fprintf(page->out, " %8u", 1u << i);
    fprintf(page->out, "\n%12s", "wall time");
    for (size_t i = 0; i < SCALING_POINTS; i++)
        fprintf(page->out, " %8s", TIME(outlook->scaling_ns[i]));
    if (outlook->useful_cores == 1u << (SCALING_POINTS - 1))
        fprintf(page->out, "\n  Cores would still help at %u.\n", outlook->useful_cores);
    else
        fprintf(page->out, "\n  More than %u cores would not help, with the same threads and tasks.\n",
                outlook->useful_cores);
}

void print_outlook(const page_t *page, const summary_t *summary)
{
    const outlook_t *const outlook = &summary->outlook;
    if (!outlook->doubts.count && !outlook->useful_cores)
        return;
    fputs("\nWhat would help\n", page->out);
    if (outlook->doubts.count)
        print_doubts(page, summary, outlook->useful_cores ? "These times are for cores of its own" : "No predictions");
    for (size_t i = 0; i < outlook->opportunities.count && i < page->rows; i++) {
        const opportunity_t *const best = &outlook->opportunities.items[i];
        fprintf(page->out, "%12s %+5.0f%%  %s  (whatif %s)\n", TIME(best->wall_ns),
                100 * share_of(best->wall_ns, outlook->replayed_ns) - 100, best->text, best->flag);
    }
    if (outlook->useful_cores)
        print_scaling(page, outlook);
}
