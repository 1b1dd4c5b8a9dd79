#include "analysis/read/catalog.h"

#include "base/alloc.h"
#include "base/format.h"
#include "base/message.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { NOTES_OF_A_KIND = 3, NAMED_TYPES = 12 };

void catalog_free(catalog_t *catalog)
{
    progress_clear(&catalog->progress);
    intern_free(&catalog->names);
    intern_free(&catalog->counters);
    intern_free(&catalog->notes);
    intern_free(&catalog->withheld);
    intern_free(&catalog->unknown_types);
    VECTOR_FREE(&catalog->unknown_counts);
    VECTOR_FREE(&catalog->kinds);
}

/* Takes over `text`. */
static uint32_t add_note(catalog_t *catalog, char *text)
{
    const size_t known = catalog->notes.texts.count;
    const uint32_t note = intern(&catalog->notes, text, strlen(text));
    if (note > known && !catalog->quiet) {
        progress_clear(&catalog->progress);
        message("%s", text);
    }
    free(text);
    return note;
}

static note_kind_t *kind_of(catalog_t *catalog, const char *format)
{
    for (size_t i = 0; i < catalog->kinds.count; i++)
        if (catalog->kinds.items[i].format == format)
            return &catalog->kinds.items[i];
    VECTOR_PUSH(&catalog->kinds, (note_kind_t){.format = format});
    return VECTOR_LAST(&catalog->kinds);
}

void catalog_note(catalog_t *catalog, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *const clean = text_printable(text_of(text));
    const size_t length = strlen(clean);
    note_kind_t *const kind = kind_of(catalog, format);
    if (intern_find(&catalog->notes, clean, length) || intern_find(&catalog->withheld, clean, length)) {
        free(clean);
    } else if (++kind->count <= NOTES_OF_A_KIND) {
        kind->last = add_note(catalog, clean);
    } else {
        intern(&catalog->withheld, clean, length);
        free(clean);
        /* Sites are resolved after the summing up, so there will be no count. */
        if (catalog->has_summed_up && !kind->is_summed_up)
            add_note(catalog, xprintf("%s. Further notes like this are left out",
                                      intern_text(&catalog->withheld, (uint32_t)catalog->withheld.texts.count)));
        kind->is_summed_up |= catalog->has_summed_up;
    }
}

void catalog_skip_type(catalog_t *catalog, text_t type)
{
    const uint32_t id = (catalog->unknown_types.texts.count < NAMED_TYPES
                             ? intern(&catalog->unknown_types, type.start, type.length)
                             : intern_find(&catalog->unknown_types, type.start, type.length));
    ++*VECTOR_AT(&catalog->unknown_counts, id);
}

static void note_unknown_types(catalog_t *catalog)
{
    char *list = xstrdup("");
    for (uint32_t i = 1; i <= catalog->unknown_counts.count; i++) {
        const uint32_t id = i % (uint32_t)catalog->unknown_counts.count;
        if (catalog->unknown_counts.items[id] == 0)
            continue;
        char *const shorter = list;
        list = xprintf("%s%s%s (%s)", shorter, *shorter ? ", " : "",
                       id ? intern_text(&catalog->unknown_types, id) : "others",
                       format_count(catalog->unknown_counts.items[id]).text);
        free(shorter);
    }
    if (*list)
        add_note(catalog, xprintf("skipped events of types that ticktrail " TT_VERSION " does not know: %s", list));
    free(list);
}

void catalog_sum_up(catalog_t *catalog)
{
    for (size_t i = 0; i < catalog->kinds.count; i++) {
        note_kind_t *const kind = &catalog->kinds.items[i];
        kind->is_summed_up = kind->count > NOTES_OF_A_KIND;
        if (kind->is_summed_up)
            add_note(catalog, xprintf("%s more like this: %s", format_count(kind->count - NOTES_OF_A_KIND).text,
                                      intern_text(&catalog->notes, kind->last)));
    }
    note_unknown_types(catalog);
    catalog->has_summed_up = true;
}

void catalog_fail(catalog_t *catalog, const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    progress_clear(&catalog->progress);
    message("%s", text);
}

uint32_t intern_printable(intern_t *table, text_t text)
{
    uint32_t id = text.length ? intern_find(table, text.start, text.length) : 0;
    if (id || !text.length)
        return id;
    char *const clean = text_printable(text);
    id = intern(table, clean, strlen(clean));
    free(clean);
    return id;
}

uint32_t catalog_learn_type(type_spelling_t *slot, text_t text)
{
    const uint32_t type = tt_type_from_text(text.start, text.length);
    if (type && text.length <= sizeof slot->words) {
        *slot = (type_spelling_t){.length = (uint32_t)text.length, .type = type};
        memcpy(slot->words, text.start, text.length);
        memset(slot->masks, 0xff, text.length);
    }
    return type;
}

static int find_counter(const catalog_t *catalog, text_t name)
{
    for (uint32_t index = 0; index < catalog->counters.texts.count; index++)
        if (text_is_word(name, intern_text(&catalog->counters, index + 1)))
            return (int)index;
    return -1;
}

int catalog_add_counter(catalog_t *catalog, text_t name)
{
    const int known = find_counter(catalog, name);
    if (known >= 0)
        return known;
    if (catalog->counters.texts.count < INPUT_MAX_COUNTERS)
        return (int)intern_printable(&catalog->counters, name) - 1;
    catalog_note(catalog, "only the first %d counters are read", INPUT_MAX_COUNTERS);
    return -1;
}

/* Without run.json, only its name tells a counter from a column that a user has added. */
static bool is_perf_name(const char *name)
{
    static const char *const words[] = {"cycles", "instructions", "branches", "faults", "cs", "migrations"};
    static const char *const endings[] = {"-clock",      "-faults",     "-switches",     "-migrations", "-cycles",
                                          "-misses",     "-references", "-instructions", "-loads",      "-stores",
                                          "-prefetches", "-frontend",   "-backend"};
    const size_t length = strcspn(name, ":");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_is_word((text_t){name, length}, words[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const size_t ending = strlen(endings[i]);
        if (length > ending && text_is_word((text_t){name + length - ending, ending}, endings[i]))
            return true;
    }
    const bool is_raw = name[0] == 'r' && length >= 3 && strspn(name + 1, "0123456789abcdef") == length - 1 &&
                        strpbrk(name, "0123456789");
    return is_raw || strncmp(name, "PAPI_", 5) == 0;
}

int catalog_counter(catalog_t *catalog, text_t heading)
{
    char *const name = text_printable(heading);
    if (strncmp(name, "PAPI_", 5) != 0 && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz")) /* a heading put in capitals */
        for (char *at = name; *at; at++)
            *at = (char)tolower((unsigned char)*at);
    const int index =
        (is_perf_name(name) ? catalog_add_counter(catalog, text_of(name)) : find_counter(catalog, heading));
    free(name);
    return index;
}

size_t catalog_fields(const catalog_t *catalog, size_t counters, parquet_field_t *fields)
{
    for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
        fields[i] = (parquet_field_t){tt_columns[i].heading, parquet_type_of_sql(tt_columns[i].sql_type)};
    for (uint32_t i = 0; i < counters; i++)
        fields[TT_COLUMN_COUNT + i] = (parquet_field_t){intern_text(&catalog->counters, i + 1), PARQUET_UINT64};
    return TT_COLUMN_COUNT + counters;
}
