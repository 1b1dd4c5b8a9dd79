#include "cli/output/json/span.h"

#include "cli/output/json/values.h"

static void add_facts(cJSON *object, const span_facts_t *span)
{
    json_add_text(object, "run", span->run->name);
    json_add_if(object, "tid", span->tid, span->tid);
    json_add_if(object, "vp", span->vp, span->vp);
    json_add_value(object, "arg", span->arg);
    json_add_place(object, span->site);
    json_add_integer(object, "start_ns", span->start);
    json_add_integer(object, "duration_ns", span->ns);
    json_add_integer(object, "cpu_ns", span->cpu_ns);
}

static void add_rows(cJSON *object, const char *key, const span_row_t *parent, bool has_normal)
{
    cJSON *const list = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; i < parent->rows.count; i++) {
        const span_row_t *const row = parent->rows.items[i];
        const bool is_counted = row->kind == PART_SPAN || row->kind == PART_MARK || row->kind == PART_FUNCTION;
        cJSON *const item = json_add_item(list);
        char *const text = span_row_text(row);
        json_add_text(item, "kind", part_keys[row->kind]);
        json_add_text(item, "text", text);
        free(text);
        json_add_if(item, "ns", row->kind != PART_MARK, row->ns[THE_SLOW]);
        json_add_if(item, "normal_ns", has_normal && row->kind != PART_MARK, row->ns[THE_NORMAL]);
        json_add_if(item, "count", is_counted, row->count[THE_SLOW]);
        json_add_if(item, "normal_count", is_counted && has_normal, row->count[THE_NORMAL]);
        json_add_if(item, "at_ns", row->kind == PART_MARK && row->count[THE_SLOW], row->at_ns);
        json_add_text(item, "name", row->name);
        json_add_text(item, "within", row->within);
        json_add_text(item, "call", row->call);
        json_add_text(item, "reason", row->kind == PART_BLOCKED ? reason_keys[row->reason] : NULL);
        json_add_if(item, "tid", row->tid, row->tid);
        json_add_if(item, "vp", row->vp, row->vp);
        json_add_place(item, row->place);
        if (row->rows.count)
            add_rows(item, "parts", row, has_normal);
    }
}

void json_add_explanation(cJSON *root, const explanation_t *explanation)
{
    const span_facts_t *const slow = &explanation->spans[THE_SLOW], *const normal = &explanation->spans[THE_NORMAL];
    cJSON *const span = cJSON_AddObjectToObject(root, "span");
    cJSON_AddStringToObject(span, "name", explanation->name);
    add_facts(span, slow);
    cJSON_AddBoolToObject(span, "unfinished", slow->unfinished);
    cJSON_AddBoolToObject(span, "triggered", explanation->is_trigger);
    json_add_integer(span, "count", explanation->count);
    if (normal->run)
        add_facts(cJSON_AddObjectToObject(span, "normal"), normal);
    json_add_text(span, "text", explanation->verdict);
    add_rows(span, "inner", &explanation->inner, normal->run);
    add_rows(span, "path", &explanation->path, normal->run);
    json_add_texts(span, "notes", explanation->notes.items, explanation->notes.count);
}
