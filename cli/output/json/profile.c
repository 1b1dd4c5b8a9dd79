/* Functions, lines, programs, waits and locks. */
#include "cli/output/json/report.h"

static void add_code(cJSON *list, const summary_t *summary, const code_rows_t *rows, scope_t scope, size_t most)
{
    for (size_t i = 0; i < rows->count && i < most; i++) {
        const code_row_t *const row = rows->items[i];
        cJSON *const item = json_add_item(list);
        json_add_place(item, row->frame);
        json_add_text(item, "program", row->program);
        json_add_integer(item, "self_ns", row->self_ns[scope]);
        json_add_if(item, "total_ns", row->total_ns[scope], row->total_ns[scope]);
        if (scope == ON_PATH)
            json_add_ratio(item, "cpu_share", share_of(row->self_ns[IN_ALL], summary->profile.sampled_ns[IN_ALL]));
        cJSON_AddBoolToObject(item, "few_samples", has_few_samples(summary, row, scope));
    }
}

static void add_waits(cJSON *list, const profile_t *profile, size_t most)
{
    for (size_t i = 0; i < profile->waits.count && i < most; i++) {
        const wait_row_t *const wait = &profile->waits.items[i];
        cJSON *const item = json_add_item(list);
        json_add_place(item, wait->frame);
        json_add_text(item, "program", wait->program);
        json_add_text(item, "call", wait->call);
        json_add_text(item, "reason", reason_keys[wait->reason]);
        json_add_integer(item, "wait_ns", wait->ns);
    }
}

void json_add_profile(cJSON *root, cJSON *path, const summary_t *summary, size_t most)
{
    const profile_t *const profile = &summary->profile;
    add_code(cJSON_AddArrayToObject(root, "functions"), summary, &profile->functions[IN_ALL], IN_ALL, most);
    add_code(cJSON_AddArrayToObject(path, "functions"), summary, &profile->functions[ON_PATH], ON_PATH, most);
    add_code(cJSON_AddArrayToObject(path, "lines"), summary, &profile->lines, ON_PATH, most);
    add_waits(cJSON_AddArrayToObject(path, "waits"), profile, most);
    cJSON *const programs = cJSON_AddArrayToObject(path, "programs");
    for (size_t i = 0; i < profile->programs.count && i < most; i++) {
        cJSON *const item = json_add_item(programs);
        json_add_text(item, "program", profile->programs.items[i].name);
        json_add_integer(item, "work_ns", profile->programs.items[i].work_ns[ON_PATH]);
        json_add_ratio(item, "cpu_share",
                       share_of(profile->programs.items[i].work_ns[IN_ALL], summary->ns[PHASE_WORK]));
    }
    if (!summary->totals->kernel)
        return;
    json_add_integer(root, "sample_period_ns", summary->totals->period_ns);
    json_add_integer(path, "unsampled_ns", profile->unsampled_ns);
    cJSON_AddBoolToObject(path, "weighted", profile->is_weighted);
}

static void add_users(cJSON *list, const lock_users_t *users, const char *key, size_t most)
{
    for (size_t i = 0; i < users->count && i < most; i++) {
        cJSON *const item = json_add_item(list);
        json_add_place(item, users->items[i].frame);
        json_add_integer(item, "count", users->items[i].count);
        json_add_integer(item, key, users->items[i].ns);
    }
}

void json_add_locks(cJSON *root, const summary_t *summary, size_t most)
{
    cJSON *const list = cJSON_AddArrayToObject(root, "locks");
    for (size_t i = 0; i < summary->locks.count && i < most; i++) {
        const lock_row_t *const lock = &summary->locks.items[i];
        cJSON *const item = json_add_item(list);
        json_add_text(item, "label", lock->label);
        json_add_text(item, "name", lock->symbol);
        json_add_integer(item, "wait_ns", lock->wait_ns);
        json_add_integer(item, "waits", lock->waits);
        json_add_if(item, "held_ns", lock->holders.count, lock->held_ns);
        add_users(cJSON_AddArrayToObject(item, "holders"), &lock->holders, "held_ns", most);
        add_users(cJSON_AddArrayToObject(item, "waiters"), &lock->waiters, "wait_ns", most);
    }
}
