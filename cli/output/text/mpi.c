/* An MPI job's wait states, efficiencies, ranks and traffic. */
#include "cli/output/text/report.h"

#include <stdlib.h>

enum { MATRIX_RANKS = 8, SHOWN_PAIRS = 3 };

void print_mpi_waits(const page_t *page, const summary_t *summary)
{
    const mpi_summary_t *const mpi = &summary->mpi;
    const uint64_t all_ns = mpi->mpi_ns + mpi->compute_ns;
    for (size_t i = 0; i < mpi->waits.count && i < page->rows && mpi->waits.items[i].ns > all_ns / 1000; i++) {
        const mpi_wait_row_t *const row = &mpi->waits.items[i];
        char *const cause = delay_words(&row->cause);
        if (i == 0)
            fprintf(page->out, "\n%-12s %6s  %-13s  call, and what made it wait\n", "MPI waits", "share", "kind");
        fprintf(page->out, "%12s %6s  %-13s  %s%s%s, for rank %u in %s\n", TIME(row->ns), SHARE(row->ns, all_ns),
                wait_kind_names[row->kind].title, row->call, row->frame ? " at " : "",
                row->frame ? row->frame->label : "", row->cause.rank, cause);
        free(cause);
    }
}

static void print_matrix(const page_t *page, const summary_t *summary)
{
    uint64_t bytes[MATRIX_RANKS][MATRIX_RANKS] = {0};
    uint64_t size = 0;
    for (size_t i = 0; i < summary->mpi.traffic.count; i++) {
        const traffic_t *const pair = &summary->mpi.traffic.items[i];
        size = max_u64(size, max_u64(pair->from, pair->to) + 1);
        if (size <= MATRIX_RANKS)
            bytes[pair->from][pair->to] = pair->bytes;
    }
    if (size > MATRIX_RANKS) {
        fprintf(page->out, "  Most bytes sent, of %s pairs of ranks:", COUNT(summary->mpi.traffic.count));
        for (size_t i = 0; i < summary->mpi.traffic.count && i < SHOWN_PAIRS; i++)
            fprintf(page->out, "%s %u to %u, %s", i ? ";" : "", summary->mpi.traffic.items[i].from,
                    summary->mpi.traffic.items[i].to, format_bytes(summary->mpi.traffic.items[i].bytes).text);
        fputs(".\n", page->out);
        return;
    }
    for (uint32_t row = 0; size && row <= size; row++) {
        fprintf(page->out, "  %s %-3s", row ? "from" : "sent", row ? COUNT(row - 1) : "to");
        for (uint32_t to = 0; to < size; to++)
            fprintf(page->out, " %10s",
                    !row                 ? COUNT(to)
                    : bytes[row - 1][to] ? format_bytes(bytes[row - 1][to]).text
                                         : "-");
        fputc('\n', page->out);
    }
}

void print_ranks(const page_t *page, const summary_t *summary)
{
    const mpi_summary_t *const mpi = &summary->mpi;
    const bool has_waits = summary->totals->has_messages;
    if (!summary->ranks.count)
        return;
    fprintf(page->out, "\n%-10s %9s %6s%s %12s %10s %9s  run\n", "MPI ranks", "in MPI", "share",
            has_waits ? "   waiting" : "", "calls", "computing", "vs mean");
    const size_t shown = summary->ranks.count <= 2 * page->rows ? summary->ranks.count : page->rows - 1;
    size_t hidden = 0;
    for (size_t i = 0; i < summary->ranks.count; i++) {
        const rank_t *const rank = &summary->ranks.items[i];
        if (i >= shown && rank != summary->busiest_rank) {
            hidden++;
            continue;
        }
        if (rank->run->rank >= 0)
            fprintf(page->out, "  rank %-3d", rank->run->rank);
        else
            fprintf(page->out, "  %-8s", "rank ?");
        fprintf(page->out, " %9s %6s", TIME(rank->mpi_ns), SHARE(rank->mpi_ns, rank->mpi_ns + rank->compute_ns));
        if (has_waits)
            fprintf(page->out, " %9s", TIME(rank->wait_ns));
        fprintf(page->out, " %12s %10s %+8.1f%%  %s\n", COUNT(rank->calls), TIME(rank->compute_ns),
                mpi->compute_ns ? 100 * share_of(rank->compute_ns * summary->ranks.count, mpi->compute_ns) - 100 : 0,
                rank->run->name);
    }
    print_hidden(page, hidden);
    fprintf(page->out, "  Time in MPI over %zu rank%s: %s.", summary->ranks.count, summary->ranks.count == 1 ? "" : "s",
            format_share(summary->mpi_share).text);
    if (mpi->has_efficiency)
        fprintf(page->out, "  Imbalance: %s (the busiest rank's computing over the mean%s).",
                format_share(summary->imbalance).text, mpi->is_matched ? ", step by step" : "");
    fputc('\n', page->out);
    if (mpi->is_matched && mpi->has_efficiency)
        fprintf(page->out, "  Parallel efficiency: %s = load balance %s x serialisation %s x transfer %s.\n",
                format_share(mpi->parallel).text, format_share(mpi->load_balance).text,
                format_share(mpi->serialisation).text, format_share(mpi->transfer).text);
    print_matrix(page, summary);
}
