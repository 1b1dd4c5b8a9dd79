#include "daemon/source/labels.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_SHIFT 58
#define BYTES_PER_LETTER 5 /* over all of a label's spellings */
#define MOST_BYTES (UINT64_C(16) << 20)

static size_t slot_count(const label_table_t *table)
{
    return (size_t)1 << (64 - table->shift);
}

static label_table_t table_new(uint32_t shift)
{
    label_table_t table = {.shift = shift};
    table.slots = xcalloc(1, slot_count(&table) * sizeof *table.slots);
    return table;
}

static void table_free(label_table_t *table)
{
    for (size_t i = 0; table->slots && i < slot_count(table); i++)
        free(table->slots[i].label);
    free(table->slots);
}

static const label_t *table_add(label_table_t *table, uint64_t key, const char *json_key, const char *text)
{
    if (++table->used > slot_count(table) / 4) {
        const label_table_t grown = table_new(table->shift - 1);
        for (size_t i = 0; i < slot_count(table); i++)
            if (table->slots[i].key)
                *label_slot(&grown, table->slots[i].key) = table->slots[i];
        free(table->slots);
        table->slots = grown.slots;
        table->shift = grown.shift;
    }
    label_t *const label = text && *text ? label_new(json_key, text) : NULL;
    if (label)
        label->key = key;
    table->bytes += 256 + (label ? BYTES_PER_LETTER * label->json_length : 0);
    *label_slot(table, key) = (label_slot_t){key, label};
    return label;
}

void labels_init(labels_t *labels, source_t *source)
{
    *labels = (labels_t){source, table_new(FIRST_SHIFT), table_new(FIRST_SHIFT)};
}

void labels_free(labels_t *labels)
{
    table_free(&labels->names);
    table_free(&labels->sites);
}

uint64_t labels_text_bytes(const labels_t *labels)
{
    return (labels->names.bytes + labels->sites.bytes) / BYTES_PER_LETTER;
}

bool labels_are_many(const labels_t *labels)
{
    return labels->names.bytes + labels->sites.bytes > MOST_BYTES;
}

void labels_trim(labels_t *labels)
{
    if (labels_are_many(labels)) {
        labels_free(labels);
        labels_init(labels, labels->source);
    }
}

static const label_t *add_text(labels_t *labels, label_table_t *table, uint64_t key, const char *json_key, tt_name_t id)
{
    char *const text = source_text(labels->source, id);
    const label_t *const label = table_add(table, key, json_key, text);
    free(text);
    return label;
}

const label_t *labels_add_name(labels_t *labels, tt_name_t name)
{
    return add_text(labels, &labels->names, name, "name", name);
}

/* False if the frame names no place that we know. */
static bool print_frame(source_t *source, uint64_t site, char *out, size_t size)
{
    const uint64_t value = tt_site_value(site);
    if (tt_site_kind(site) == TT_SITE_ADDRESS)
        return snprintf(out, size, "0x%" PRIx64, value) > 0;
    static pthread_mutex_t modules = PTHREAD_MUTEX_INITIALIZER; /* slices share the source, which reads them lazily */
    pthread_mutex_lock(&modules);
    const module_t *const module =
        tt_site_kind(site) == TT_SITE_MODULE ? source_module(source, value >> TT_SITE_OFFSET_BITS) : NULL;
    const uint64_t offset = value & ((UINT64_C(1) << TT_SITE_OFFSET_BITS) - 1);
    const bool is_known = module && snprintf(out, size, "%s+0x%" PRIx64, module->name, offset) > 0;
    pthread_mutex_unlock(&modules);
    return is_known;
}

const label_t *labels_add_site(labels_t *labels, uint64_t site)
{
    const tt_name_t id = (tt_name_t)site;
    if (tt_site_kind(site) == TT_SITE_TEXT)
        return add_text(labels, &labels->sites, site, "site", id);
    uint64_t frames[TT_MAX_PATH_FRAMES] = {site};
    size_t length = sizeof site;
    if (tt_site_kind(site) == TT_SITE_PATH) {
        char *const path = source_bytes(labels->source, id, sizeof frames, &length);
        length = path ? length : 0;
        if (path)
            memcpy(frames, path, length);
        free(path);
    }
    char text[TT_MAX_NAME_LENGTH] = "", *end = text;
    const size_t frame_bytes = sizeof text / TT_MAX_PATH_FRAMES - 1;
    for (size_t i = 0; i < length / sizeof site && print_frame(labels->source, frames[i], end + (i > 0), frame_bytes);
         i++) {
        if (i > 0)
            *end = ';';
        end += strlen(end);
    }
    return table_add(&labels->sites, site, "site", text);
}
