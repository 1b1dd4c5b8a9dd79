/* The data of the two heat maps: variance, and MPI's traffic. */
#include "base/alloc.h"
#include "cli/output/html/gather.h"
#include "cli/output/json/values.h"

#include <math.h>

enum { MOST_HEAT_ROWS = 128, MATRIX_SIDE = 64 };

static void add_place(cJSON *item, const html_t *html, const run_t *run, uint32_t core)
{
    char *const label = place_label(html->input, run, "core", core);
    cJSON_AddStringToObject(item, "label", label);
    free(label);
}

void add_variance(cJSON *root, html_t *html)
{
    const variance_result_t *const result = variance_result(html->variance);
    cJSON *const variance = cJSON_AddObjectToObject(root, "variance");
    cJSON_AddStringToObject(variance, "workload", workload_names[result->workload]);
    cJSON_AddNumberToObject(variance, "coverage", result->coverage);
    json_add_integer(variance, "start_ns", result->heat_start_ns);
    json_add_integer(variance, "column_ns", result->heat_column_ns);
    json_add_integer(variance, "rows_left_out", elapsed(MOST_HEAT_ROWS, result->row_count));
    cJSON *const rows = cJSON_AddArrayToObject(variance, "rows");
    for (size_t i = 0; i < result->row_count && i < MOST_HEAT_ROWS; i++) {
        const heat_row_t *const row = result->rows[i];
        int percent[HEAT_COLUMNS];
        for (size_t column = 0; column < HEAT_COLUMNS; column++)
            percent[column] =
                row->spent_ns[column] > 0 ? (int)lroundf(100 * row->best_ns[column] / row->spent_ns[column]) : -1;
        cJSON *const item = json_add_item(rows);
        add_place(item, html, row->run, row->core);
        cJSON_AddItemToObject(item, "percent", cJSON_CreateIntArray(percent, HEAT_COLUMNS));
    }
    cJSON *const incidents = cJSON_AddArrayToObject(variance, "incidents");
    for (size_t i = 0; i < result->incident_count && i < MOST_ROWS; i++) {
        const incident_t *const incident = &result->incidents[i];
        cJSON *const item = json_add_item(incidents);
        add_place(item, html, incident->run, incident->core);
        json_add_integer(item, "start_ns", incident->start_ns);
        json_add_integer(item, "end_ns", incident->end_ns);
        json_add_integer(item, "lost_ns", incident->lost_ns);
        cJSON_AddNumberToObject(item, "performance", incident->performance);
        cJSON_AddStringToObject(item, "cause", cause_names[incident->cause]);
    }
}

/* With many ranks, a cell stands for a block of them. */
void add_matrix(cJSON *root, pack_t *pack)
{
    const mpi_summary_t *const mpi = &pack->summary->mpi;
    if (!mpi->traffic.count)
        return;
    uint64_t ranks = 1;
    for (size_t i = 0; i < mpi->traffic.count; i++)
        ranks = max_u64(ranks, 1 + max_u64(mpi->traffic.items[i].from, mpi->traffic.items[i].to));
    const uint64_t block = (ranks + MATRIX_SIDE - 1) / MATRIX_SIDE, side = (ranks + block - 1) / block;
    traffic_t *const cells = xcalloc(side * side, sizeof *cells);
    for (size_t i = 0; i < mpi->traffic.count; i++) {
        const traffic_t *const pair = &mpi->traffic.items[i];
        traffic_t *const cell = &cells[pair->from / block * side + pair->to / block];
        cell->bytes += pair->bytes;
        cell->messages += pair->messages;
    }
    for (size_t i = 0; i < side * side; i++) {
        pack_number(pack, cells[i].bytes);
        pack_number(pack, cells[i].messages);
    }
    free(cells);
    cJSON *const matrix = cJSON_AddObjectToObject(root, "matrix");
    json_add_integer(matrix, "ranks", ranks);
    json_add_integer(matrix, "block", block);
    pack_table(pack, matrix, "cells", "bytes messages");
}
