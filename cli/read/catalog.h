/* What all the sources of one input share: the numbering of texts and counters, and the messages. */
#ifndef TT_CLI_READ_CATALOG_H
#define TT_CLI_READ_CATALOG_H

#include "cli/read/event.h"
#include "cli/read/progress.h"
#include "cli/read/text.h"
#include "cli/util/intern.h"

enum { TYPE_SLOTS = 256 };

typedef struct {
    intern_t names, counters, notes;
    struct {
        uint8_t type, length;
    } types[TYPE_SLOTS]; /* catalog_type()'s cache */
    progress_t progress;
    bool quiet;
} catalog_t;

void catalog_free(catalog_t *catalog);

/* Kept and printed once each. */
void catalog_note(catalog_t *catalog, const char *format, ...) __attribute__((format(printf, 2, 3)));
void catalog_fail(catalog_t *catalog, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Interns the text's printable form. */
uint32_t intern_printable(intern_t *table, text_t text);

/* The index of a counter that run.json lists; -1 if there are too many. */
int catalog_add_counter(catalog_t *catalog, text_t name);

/* The index of the counter that a column holds; -1 for any other column, such as one that a user has added. */
int catalog_counter(catalog_t *catalog, text_t heading);

/* 0 when no type is spelt that way. */
static inline uint32_t catalog_type(catalog_t *catalog, text_t text)
{
    if (text.length < 2)
        return 0;
    const size_t slot = (text.length * 7 + (uint8_t)text.start[0] * 3u + (uint8_t)text.start[1] * 17u) % TYPE_SLOTS;
    const uint8_t cached = catalog->types[slot].type;
    if (catalog->types[slot].length == text.length && memcmp(tt_types[cached].text, text.start, text.length) == 0)
        return cached;
    const uint32_t type = tt_type_from_text(text.start, text.length);
    if (type) {
        catalog->types[slot].type = (uint8_t)type;
        catalog->types[slot].length = (uint8_t)text.length;
    }
    return type;
}

#endif
