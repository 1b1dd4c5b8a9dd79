#include "cli/output/json/report.h"

enum { MOST_ROWS = 1 << 16 };

static void add_waits(cJSON *list, const mpi_summary_t *mpi, size_t most)
{
    for (size_t i = 0; i < mpi->waits.count && i < most; i++) {
        const mpi_wait_row_t *const row = &mpi->waits.items[i];
        cJSON *const item = json_add_item(list);
        json_add_text(item, "kind", wait_kind_names[row->kind].key);
        json_add_place(item, row->frame);
        json_add_text(item, "call", row->call);
        json_add_integer(item, "wait_ns", row->ns);
        json_add_integer(item, "count", row->count);
        cJSON *const cause = cJSON_AddObjectToObject(item, "cause");
        json_add_place(cause, row->cause.frame);
        json_add_text(cause, "call", row->cause.call);
        json_add_integer(cause, "rank", row->cause.rank);
    }
}

static void add_matrix(cJSON *list, const mpi_summary_t *mpi, size_t most)
{
    for (size_t i = 0; i < mpi->traffic.count && i < most; i++) {
        cJSON *const item = json_add_item(list);
        json_add_integer(item, "from", mpi->traffic.items[i].from);
        json_add_integer(item, "to", mpi->traffic.items[i].to);
        json_add_value(item, "bytes", mpi->traffic.items[i].bytes);
        json_add_integer(item, "messages", mpi->traffic.items[i].messages);
    }
}

static void add_efficiency(cJSON *mpi, const summary_t *summary)
{
    json_add_ratio(mpi, "imbalance", summary->imbalance);
    cJSON *const efficiency = cJSON_AddObjectToObject(mpi, "efficiency");
    json_add_ratio(efficiency, "parallel", summary->mpi.parallel);
    json_add_ratio(efficiency, "load_balance", summary->mpi.load_balance);
    if (summary->mpi.is_matched) {
        json_add_ratio(efficiency, "serialisation", summary->mpi.serialisation);
        json_add_ratio(efficiency, "transfer", summary->mpi.transfer);
    }
}

void json_add_mpi(cJSON *root, const summary_t *summary, size_t most)
{
    if (!summary->ranks.count)
        return;
    const bool has_messages = summary->totals->has_messages;
    cJSON *const mpi = cJSON_AddObjectToObject(root, "mpi");
    json_add_ratio(mpi, "share", summary->mpi_share);
    cJSON *const list = cJSON_AddArrayToObject(mpi, "ranks");
    for (size_t i = 0; i < summary->ranks.count && i < most; i++) {
        const rank_t *const rank = &summary->ranks.items[i];
        cJSON *const item = json_add_item(list);
        json_add_if(item, "rank", rank->run->rank >= 0, (uint64_t)rank->run->rank);
        json_add_text(item, "run", rank->run->name);
        json_add_integer(item, "mpi_ns", rank->mpi_ns);
        json_add_if(item, "wait_ns", has_messages, rank->wait_ns);
        json_add_integer(item, "compute_ns", rank->compute_ns);
        json_add_integer(item, "calls", rank->calls);
    }
    if (summary->mpi.has_efficiency)
        add_efficiency(mpi, summary);
    if (!has_messages)
        return;
    json_add_integer(mpi, "unmatched", summary->totals->unmatched);
    json_add_integer(mpi, "pairs", summary->mpi.traffic.count);
    add_waits(cJSON_AddArrayToObject(mpi, "waits"), &summary->mpi, min_u64(most, MOST_ROWS));
    add_matrix(cJSON_AddArrayToObject(mpi, "matrix"), &summary->mpi, min_u64(most, MOST_ROWS));
}
