#include "analysis/read/parts.h"

#include "base/alloc.h"
#include "base/format.h"

#include <dirent.h>
#include <inttypes.h>

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const part_t *)a)->number, ((const part_t *)b)->number);
}

static int by_preference(const void *a, const void *b)
{
    const int emptiness = (((const part_t *)a)->size == 0) - (((const part_t *)b)->size == 0);
    return by_number(a, b) ? by_number(a, b) : emptiness ? emptiness : part_compare(a, b);
}

bool note_missing_parts(const source_t *source, catalog_t *catalog)
{
    bool lacks_parts = false;
    const parts_t *const parts = &source->parts;
    for (size_t i = 1; i < parts->count && parts->items[i].number != PART_CURRENT; i++) {
        const uint64_t first = parts->items[i - 1].number + 1, last = parts->items[i].number - 1;
        if (first == last)
            catalog_note(catalog, "%s: the part events.%" PRIu64 " is missing", source->path, first);
        else if (first < last)
            catalog_note(catalog, "%s: the parts events.%" PRIu64 " to events.%" PRIu64 " are missing", source->path,
                         first, last);
        lacks_parts |= first <= last;
    }
    return lacks_parts;
}

/* Parquet beside the text of a run that was not recorded so is a user's own table, or a conversion under way. */
static void drop_unlisted_parquet(parts_t *parts, const cJSON *info)
{
    const cJSON *const formats = cJSON_GetObjectItemCaseSensitive(info, "formats"), *format = NULL;
    bool is_listed = !formats || VECTOR_LAST(parts)->format == TT_FORMAT_PARQUET;
    cJSON_ArrayForEach(format, formats)
    {
        is_listed |= cJSON_IsString(format) && !strcmp(format->valuestring, tt_format_names[TT_FORMAT_PARQUET]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++)
        if (is_listed || parts->items[i].format != TT_FORMAT_PARQUET)
            parts->items[kept++] = parts->items[i];
    parts->count = kept;
}

/* All formats hold the same events, and so do a part and its packed copy. While the run
 * goes on, the formats are not mixed, since one may have been rotated and the other not yet. */
void choose_parts(source_t *source, const cJSON *info)
{
    parts_t *const parts = &source->parts;
    VECTOR_SORT(parts, part_compare);
    if (source->whole_folder && parts->count)
        drop_unlisted_parquet(parts, info);
    const bool is_running = strcmp(run_text(&(run_t){.info = info}, "state", ""), "running") == 0;
    while (is_running && source->whole_folder && VECTOR_LAST(parts)->format != parts->items[0].format)
        parts->count--;
    VECTOR_SORT(parts, by_preference);
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++)
        if (kept == 0 || parts->items[i].number != parts->items[kept - 1].number)
            parts->items[kept++] = parts->items[i];
    parts->count = kept;
    source->size = parts_size(parts);
}

static const char *remedy_for(const char *suffix)
{
    static const struct {
        const char *suffix, *remedy;
    } packers[] = {{".zst", "unzstd"},  {".gz", "gunzip"}, {".xz", "unxz"},
                   {".bz2", "bunzip2"}, {".lz4", "unlz4"}, {".zip", "unzip"}};
    for (size_t i = 0; i < COUNT_OF(packers); i++)
        if (strcmp(suffix, packers[i].suffix) == 0)
            return packers[i].remedy;
    return NULL;
}

char *describe_foreign_parts(const char *folder, const parts_t *parts)
{
    parts_t present = {0};
    for (size_t i = 0; i < parts->count; i++)
        VECTOR_PUSH(&present, parts->items[i]);
    VECTOR_SORT(&present, by_number);
    DIR *const listing = opendir(folder);
    char *first = NULL;
    const char *remedy = NULL;
    uint64_t count = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        part_t part;
        const char *const suffix = part_from_prefix(entry->d_name, &part);
        if (!suffix || !*suffix ||
            (present.count && bsearch(&part, present.items, present.count, sizeof part, by_number)))
            continue;
        if (count++ == 0 || strverscmp(entry->d_name, first) < 0) {
            free(first);
            first = xstrdup(entry->d_name);
            remedy = remedy_for(suffix);
        }
    }
    if (listing)
        closedir(listing);
    VECTOR_FREE(&present);
    char *const sentence = first
                               ? xprintf("%s/%s%s%s%s cannot be read as %s. %s%s", folder, first,
                                         count > 1 ? " and " : "", count > 1 ? format_count(count - 1).text : "",
                                         count > 1 ? " more" : "", count > 1 ? "parts of the run" : "a part of the run",
                                         remedy ? "Only text may be packed, and only by zstd: unpack with "
                                                : "A part's name ends in .csv, .jsonl, .parquet or .zst",
                                         remedy ? remedy : "")
                               : NULL;
    free(first);
    return sentence;
}
