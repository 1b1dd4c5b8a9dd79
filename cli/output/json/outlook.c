#include "cli/output/json/report.h"

void json_add_outlook(cJSON *root, const summary_t *summary)
{
    static const char *const changes[] = {
        [CHANGE_FASTER] = "faster", [CHANGE_PARALLEL] = "parallel", [CHANGE_WITHOUT_LOCK] = "without_lock"};
    const outlook_t *const outlook = &summary->outlook;
    json_add_if(root, "replayed_wall_ns", outlook->has_replay, outlook->replayed_ns);
    json_add_texts(root, "doubts", outlook->doubts.items, outlook->doubts.count);
    cJSON *const list = cJSON_AddArrayToObject(root, "opportunities");
    for (size_t i = 0; i < outlook->opportunities.count; i++) {
        const opportunity_t *const best = &outlook->opportunities.items[i];
        cJSON *const item = json_add_item(list);
        json_add_place(item, best->frame);
        json_add_text(item, "change", changes[best->kind]);
        json_add_text(item, "text", best->text);
        json_add_text(item, "flag", best->flag);
        json_add_integer(item, "predicted_wall_ns", best->wall_ns);
    }
    if (!outlook->useful_cores)
        return;
    json_add_integer(root, "useful_cores", outlook->useful_cores);
    cJSON *const curve = cJSON_AddArrayToObject(root, "scaling");
    for (size_t i = 0; i < SCALING_POINTS; i++) {
        cJSON *const item = json_add_item(curve);
        json_add_integer(item, "cores", 1u << i);
        json_add_integer(item, "predicted_wall_ns", outlook->scaling_ns[i]);
    }
}
