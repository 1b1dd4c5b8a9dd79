#include "cli/output/html/pack.h"

#include "base/alloc.h"
#include "cli/output/json/values.h"

#include <string.h>

enum { LONGEST_TEXT = 240, MOST_TEXT_BYTES = 2 << 20 };

void pack_number(pack_t *pack, uint64_t number)
{
    for (; number >= 32; number >>= 5)
        VECTOR_PUSH(&pack->cells, (char)('_' + (number & 31)));
    VECTOR_PUSH(&pack->cells, (char)('0' + number));
    pack->cell_count++;
}

void pack_times(pack_t *pack, uint64_t start, uint64_t end)
{
    pack_number(pack, start >= pack->start ? 2 * (start - pack->start) : 2 * (pack->start - start) - 1);
    pack_number(pack, elapsed(start, end));
    pack->start = start;
}

void pack_wide(pack_t *pack, uint64_t number)
{
    pack_number(pack, number >> 32);
    pack_number(pack, number & UINT32_MAX);
}

uint32_t pack_text_number(pack_t *pack, const char *text)
{
    if (!text || !*text)
        return 0;
    const size_t length = strlen(text);
    const uint32_t known = intern_find(&pack->texts, text, length);
    if (known)
        return known;
    static const char left_out[] = "(one of too many names)";
    if (pack->text_bytes > MOST_TEXT_BYTES)
        return intern(&pack->texts, left_out, sizeof left_out - 1);
    pack->text_bytes += min_u64(length, LONGEST_TEXT) + 3;
    return intern(&pack->texts, text, length);
}

void pack_text(pack_t *pack, const char *text)
{
    pack_number(pack, pack_text_number(pack, text));
}

void pack_label(pack_t *pack, uint32_t label)
{
    const label_t *const own = labels_get(pack->labels, label);
    const site_t *const frame = labels_own_frame(pack->labels, label);
    const entry_t *const entry =
        label < pack->summary->site_of_label.count ? pack->summary->site_of_label.items[label] : NULL;
    pack_text(pack, own->kind == LABEL_SAMPLE ? "" : entry ? entry->request : input_name(pack->input, own->name));
    pack_text(pack, frame                                                                     ? frame->label
                    : entry && *entry->label == '(' && strcmp(entry->label, "(no site)") != 0 ? entry->label
                                                                                              : "");
}

void pack_table(pack_t *pack, cJSON *parent, const char *key, const char *columns)
{
    cJSON *const table = xchecked(cJSON_AddObjectToObject(parent, key));
    VECTOR_PUSH(&pack->cells, '\0');
    cJSON_AddStringToObject(table, "columns", columns);
    json_add_integer(table, "count", pack->cell_count);
    xchecked(cJSON_AddStringToObject(table, "cells", pack->cells.items));
    pack->start = pack->cell_count = pack->cells.count = 0;
}

void pack_finish(pack_t *pack, cJSON *root)
{
    cJSON *const texts = cJSON_AddArrayToObject(root, "texts");
    for (uint32_t id = 0; id <= pack->texts.texts.count; id++) {
        const char *const text = intern_text(&pack->texts, id);
        size_t length = strnlen(text, LONGEST_TEXT);
        while (length && (text[length] & 0xc0) == 0x80)
            length--;
        char *const shown = xprintf("%.*s%s", (int)length, text, text[length] ? "…" : "");
        cJSON_AddItemToArray(texts, cJSON_CreateString(shown));
        free(shown);
    }
    VECTOR_FREE(&pack->cells);
    intern_free(&pack->texts);
}
