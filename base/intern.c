#include "base/intern.h"

#include "base/alloc.h"

#include <stdbool.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint32_t hash_of(const char *text, size_t length)
{
    uint64_t hash = length, word = 0;
    if (length < sizeof word) {
        for (size_t at = 0; at < length; at++)
            word = word << 8 | (uint8_t)text[at];
    } else {
        for (size_t at = 0; at + sizeof word < length; at += sizeof word) {
            memcpy(&word, text + at, sizeof word);
            hash = mix(hash, word);
        }
        memcpy(&word, text + length - sizeof word, sizeof word);
    }
    return (uint32_t)mix(mix(hash, word), 0);
}

static bool is_text(const interned_t *known, const char *text, size_t length, uint32_t hash)
{
    return known->hash == hash && known->length == length && memcmp(known->text, text, length) == 0;
}

static uint32_t *slot_of(const intern_t *table, const char *text, size_t length, uint32_t hash)
{
    size_t at = hash & (table->capacity - 1);
    while (table->slots[at] && !is_text(&table->texts.items[table->slots[at] - 1], text, length, hash))
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

static void grow(intern_t *table)
{
    free(table->slots);
    table->capacity = table->capacity ? table->capacity * 2 : 64;
    table->slots = xcalloc(table->capacity, sizeof *table->slots);
    for (uint32_t index = 0; index < table->texts.count; index++) {
        const interned_t *const known = &table->texts.items[index];
        *slot_of(table, known->text, known->length, known->hash) = index + 1;
    }
}

uint32_t intern(intern_t *table, const char *text, size_t length)
{
    if (length == 0)
        return 0;
    if (table->texts.count * 4 >= table->capacity)
        grow(table);
    const uint32_t hash = hash_of(text, length);
    uint32_t *const slot = slot_of(table, text, length, hash);
    if (!*slot) {
        char *const copy = memcpy(xcalloc(length + 1, 1), text, length);
        VECTOR_PUSH(&table->texts, (interned_t){copy, (uint32_t)length, hash});
        *slot = (uint32_t)table->texts.count;
    }
    return *slot;
}

uint32_t intern_find(const intern_t *table, const char *text, size_t length)
{
    return table->capacity ? *slot_of(table, text, length, hash_of(text, length)) : 0;
}

void intern_free(intern_t *table)
{
    for (size_t index = 0; index < table->texts.count; index++)
        free(table->texts.items[index].text);
    free(table->texts.items);
    free(table->slots);
    *table = (intern_t){0};
}
