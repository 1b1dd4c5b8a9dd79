/* What all the sources of one input share: the numbering of texts and counters, and the messages. */
#ifndef TT_ANALYSIS_READ_CATALOG_H
#define TT_ANALYSIS_READ_CATALOG_H

#include "analysis/read/event.h"
#include "analysis/read/progress.h"
#include "analysis/read/text.h"
#include "base/intern.h"
#include "parquet/format.h"

enum { TYPE_SLOTS = 256, TYPE_WORDS = 4 };

typedef struct {
    uint64_t words[TYPE_WORDS], masks[TYPE_WORDS];
    uint32_t length, type;
} type_spelling_t;

/* Notes of one kind, which is their format. */
typedef struct {
    const char *format;
    uint32_t last; /* that was kept */
    size_t count;
    bool is_summed_up;
} note_kind_t;

typedef struct {
    intern_t names, counters, notes;
    type_spelling_t types[TYPE_SLOTS]; /* a cache, in which no two of today's types collide */
    VECTOR(note_kind_t) kinds;
    intern_t withheld; /* notes */
    intern_t unknown_types;
    VECTOR(uint64_t) unknown_counts; /* by `unknown_types`; at 0, of those for which there was no room */
    progress_t progress;
    bool quiet, has_summed_up;
} catalog_t;

void catalog_free(catalog_t *catalog);

/* Kept and printed once each, and only the first few of a format. */
void catalog_note(catalog_t *catalog, const char *format, ...) __attribute__((format(printf, 2, 3)));
void catalog_fail(catalog_t *catalog, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Notes how many notes were withheld, and how many events were of unknown types. */
void catalog_sum_up(catalog_t *catalog);

void catalog_skip_type(catalog_t *catalog, text_t type);

/* Interns the text's printable form. */
uint32_t intern_printable(intern_t *table, text_t text);

/* The index of a counter that run.json lists; -1 if there are too many. */
int catalog_add_counter(catalog_t *catalog, text_t name);

/* The index of the counter that a column holds; -1 for any other column, such as one that a user has added. */
int catalog_counter(catalog_t *catalog, text_t heading);

/* The columns of a table of events: the fixed ones, and the first `counters` counters. Returns how many. */
size_t catalog_fields(const catalog_t *catalog, size_t counters, parquet_field_t *fields);

static inline bool is_spelling(const type_spelling_t *known, text_t text)
{
    uint64_t differences = known->length ^ text.length;
    for (size_t i = 0; i < TYPE_WORDS; i++)
        differences |= (load_word(text.start + 8 * i) & known->masks[i]) ^ known->words[i];
    return differences == 0;
}

uint32_t catalog_learn_type(type_spelling_t *slot, text_t text);

/* Like tt_type_from_text(), but 32 bytes must be readable from the text's start. */
static inline uint32_t catalog_type(catalog_t *catalog, text_t text)
{
    const size_t hash = text.length * 2 + (uint8_t)text.start[0] * 9u + (uint8_t)text.start[2];
    type_spelling_t *const slot = &catalog->types[hash % TYPE_SLOTS];
    return is_spelling(slot, text) ? slot->type : catalog_learn_type(slot, text);
}

#endif
