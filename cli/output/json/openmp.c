#include "cli/output/json/report.h"

static void add_region(cJSON *item, const region_row_t *region)
{
    json_add_place(item, region->site);
    json_add_integer(item, "count", region->sums.count);
    json_add_integer(item, "threads", region->sums.threads);
    json_add_integer(item, "total_ns", region->sums.total_ns);
    cJSON *const efficiency = cJSON_AddObjectToObject(item, "efficiency");
    json_add_ratio(efficiency, "parallel", region->parallel);
    json_add_ratio(efficiency, "load_balance", region->load_balance);
    json_add_ratio(efficiency, "serialisation", region->serialisation);
    json_add_ratio(efficiency, "transfer", region->transfer);
}

static void add_loop(cJSON *item, const loop_row_t *loop)
{
    json_add_place(item, loop->site);
    json_add_place(cJSON_AddObjectToObject(item, "region"), loop->region);
    json_add_text(item, "schedule", loop->schedule->kind);
    json_add_if(item, "chunk", loop->chunk, loop->chunk);
    cJSON_AddBoolToObject(item, "runtime", loop->schedule->is_set_at_run_time);
    cJSON_AddBoolToObject(item, "inferred", loop->schedule->is_inferred);
    json_add_integer(item, "count", loop->sums.count);
    json_add_integer(item, "work_ns", loop->sums.work_ns);
    json_add_integer(item, "mean_ns", loop->sums.mean_ns);
    json_add_integer(item, "max_ns", loop->sums.most_ns);
    json_add_integer(item, "gain_ns", loop->gain_ns);
}

void json_add_openmp(cJSON *root, const summary_t *summary, size_t most)
{
    const openmp_summary_t *const all = &summary->openmp;
    if (!all->regions.count && !all->loops.count)
        return;
    cJSON *const openmp = cJSON_AddObjectToObject(root, "openmp");
    cJSON *const regions = cJSON_AddArrayToObject(openmp, "regions");
    for (size_t i = 0; i < all->regions.count && i < most; i++)
        add_region(json_add_item(regions), &all->regions.items[i]);
    cJSON *const loops = cJSON_AddArrayToObject(openmp, "loops");
    for (size_t i = 0; i < all->loops.count && i < most; i++)
        add_loop(json_add_item(loops), &all->loops.items[i]);
}
