#include "parquet/cursor.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <inttypes.h>
#include <pthread.h>

#define MOST_PAGE_BYTES (256u << 20)
#define SHORT_HEADER_BYTES 256u
#define MOST_HEADER_BYTES (64u << 10)
#define REMEDY                                                                                                         \
    "Rewrite it with: duckdb -c \"COPY (FROM 'IN') TO 'OUT' (FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v1)\""

typedef struct {
    uint64_t kind, size, stored_size, count, encoding;
    uint64_t level_encoding;
    uint64_t level_bytes; /* in version 2, where they are not compressed */
    bool is_stored_plain;
    uint64_t offset; /* of what follows it */
} page_header_t;

/* A job may have thousands of files open, so they share one decompressor. */
static struct {
    pthread_mutex_t lock;
    ZSTD_DCtx *zstd;
    parquet_bytes_t stored;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

void parquet_cursor_start(parquet_cursor_t *cursor, parquet_file_t *file, size_t group, size_t leaf)
{
    const parquet_chunk_t *const chunk = parquet_chunk(file, group, leaf);
    cursor->file = file;
    cursor->leaf = &file->leaves.items[leaf];
    cursor->group = group;
    cursor->codec = chunk->codec;
    cursor->offset = chunk->offset;
    cursor->end = chunk->offset + chunk->size;
    cursor->rows_left = cursor->numbers.count = cursor->texts.count = cursor->entry_count = 0;
}

void parquet_cursor_free(parquet_cursor_t *cursor)
{
    VECTOR_FREE(&cursor->page);
    VECTOR_FREE(&cursor->dictionary);
    VECTOR_FREE(&cursor->numbers);
    VECTOR_FREE(&cursor->texts);
}

static bool is_damaged(const parquet_cursor_t *cursor)
{
    return parquet_fail(cursor->file, "column `%.64s` is damaged in row group %zu", cursor->leaf->name, cursor->group);
}

static bool is_foreign(const parquet_cursor_t *cursor, const char *how, const char *const *names, size_t count,
                       uint64_t number)
{
    return parquet_fail(cursor->file, "column `%.64s` is %s %s, which ticktrail does not read. " REMEDY,
                        cursor->leaf->name, how, number < count && names[number] ? names[number] : "something unknown");
}

static bool has_foreign_encoding(const parquet_cursor_t *cursor, uint64_t encoding)
{
    static const char *const names[] = {[3] = "RLE",           "BIT_PACKED",
                                        "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY",
                                        "DELTA_BYTE_ARRAY",    [9] = "BYTE_STREAM_SPLIT"};
    return is_foreign(cursor, "encoded as", names, COUNT_OF(names), encoding);
}

static void take_page_detail(thrift_field_t field, page_header_t *header)
{
    const bool is_v2 = header->kind == PAGE_DATA_V2;
    while (thrift_next(&field)) {
        if (field.id == 1)
            header->count = thrift_count(&field);
        else if (field.id == (is_v2 ? 4 : 2))
            header->encoding = thrift_count(&field);
        else if (field.id == 3 && header->kind == PAGE_DATA)
            header->level_encoding = thrift_count(&field);
        else if (field.id == 5 && is_v2)
            header->level_bytes = thrift_count(&field);
        else if (field.id == 7 && is_v2)
            header->is_stored_plain = field.unread == THRIFT_FALSE;
    }
}

static bool parse_header(const parquet_cursor_t *cursor, page_header_t *header)
{
    parquet_input_t in = {cursor->page.items, cursor->page.items + cursor->page.count, false};
    *header = (page_header_t){.level_encoding = ENCODING_RLE};
    for (thrift_field_t field = {.in = &in}; thrift_next(&field);) {
        if (field.id >= 1 && field.id <= 3)
            *(field.id == 1   ? &header->kind
              : field.id == 2 ? &header->size
                              : &header->stored_size) = thrift_count(&field);
        else if (field.id == 5 || field.id == 7 || field.id == 8)
            take_page_detail(thrift_struct(&field), header);
    }
    header->offset = cursor->offset + (uint64_t)(in.at - cursor->page.items);
    return !in.is_bad;
}

/* Moves on past the page. A header says nothing of its own length, and is long only with long texts as its bounds. */
static bool take_header(parquet_cursor_t *cursor, page_header_t *header)
{
    bool is_whole = false;
    for (uint64_t size = SHORT_HEADER_BYTES; !is_whole && size <= MOST_HEADER_BYTES; size *= 16) {
        if (!parquet_file_load(cursor->file, cursor->offset, min_u64(size, cursor->end - cursor->offset),
                               &cursor->page))
            return false;
        is_whole = parse_header(cursor, header);
    }
    if (!is_whole || header->stored_size > cursor->end - header->offset ||
        header->level_bytes > min_u64(header->size, header->stored_size))
        return is_damaged(cursor);
    cursor->offset = header->offset + header->stored_size;
    return max_u64(header->size, header->stored_size) <= MOST_PAGE_BYTES ||
           parquet_fail(cursor->file, "column `%.64s` has a page of over %u MiB", cursor->leaf->name,
                        MOST_PAGE_BYTES >> 20);
}

static bool decompress(const parquet_cursor_t *cursor, const page_header_t *header, parquet_bytes_t *into)
{
    if (!parquet_file_load(cursor->file, header->offset, header->stored_size, &shared.stored))
        return false;
    shared.zstd = shared.zstd ? shared.zstd : xchecked(ZSTD_createDCtx());
    const size_t kept = header->level_bytes, size = header->size - kept;
    into->count = 0;
    memcpy(parquet_room(into, header->size), shared.stored.items, kept);
    memset(into->items + (into->count = header->size), 0, PARQUET_SLACK);
    return ZSTD_decompressDCtx(shared.zstd, into->items + kept, size, shared.stored.items + kept,
                               shared.stored.count - kept) == size ||
           is_damaged(cursor);
}

static bool load_page(const parquet_cursor_t *cursor, const page_header_t *header, parquet_bytes_t *into)
{
    static const char *const codecs[] = {[1] = "Snappy", "gzip", "LZO", "Brotli", "LZ4", [7] = "LZ4"};
    if (cursor->codec == CODEC_NONE || header->is_stored_plain)
        return parquet_file_load(cursor->file, header->offset, header->stored_size, into);
    if (cursor->codec != CODEC_ZSTD)
        return is_foreign(cursor, "compressed with", codecs, COUNT_OF(codecs), cursor->codec);
    pthread_mutex_lock(&shared.lock);
    const bool is_loaded = decompress(cursor, header, into);
    pthread_mutex_unlock(&shared.lock);
    return is_loaded;
}

static uint64_t widened(const parquet_leaf_t *leaf, uint64_t value)
{
    return leaf->physical != PHYSICAL_INT32 ? value : leaf->is_unsigned ? (uint32_t)value : (uint64_t)(int32_t)value;
}

/* Of a text, it is the index. */
static uint64_t take_plain(parquet_cursor_t *cursor, parquet_input_t *in)
{
    const size_t size = cursor->leaf->physical == PHYSICAL_INT64 ? 8 : 4;
    const uint8_t *const bytes = parquet_take(in, size);
    uint64_t value = 0;
    if (bytes)
        memcpy(&value, bytes, size);
    if (cursor->leaf->physical != PHYSICAL_BYTES)
        return widened(cursor->leaf, value);
    VECTOR_PUSH(&cursor->texts, (parquet_text_t){(const char *)parquet_take(in, value), (uint32_t)value, 0});
    return cursor->texts.count - 1;
}

static bool take_dictionary(parquet_cursor_t *cursor, const page_header_t *header)
{
    if (cursor->entry_count)
        return is_damaged(cursor);
    if (!load_page(cursor, header, &cursor->dictionary))
        return false;
    parquet_input_t in = {cursor->dictionary.items, cursor->dictionary.items + cursor->dictionary.count, false};
    for (cursor->texts.count = 0; cursor->entry_count < header->count && !in.is_bad; cursor->entry_count++) {
        const uint64_t value = take_plain(cursor, &in);
        if (cursor->leaf->physical != PHYSICAL_BYTES)
            VECTOR_PUSH(&cursor->numbers, value);
    }
    return !in.is_bad || is_damaged(cursor);
}

static bool uses_dictionary(uint64_t encoding)
{
    return encoding == ENCODING_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
}

static bool take_data(parquet_cursor_t *cursor, const page_header_t *header)
{
    const bool is_delta = header->encoding == ENCODING_DELTA && cursor->leaf->physical != PHYSICAL_BYTES;
    if (!load_page(cursor, header, &cursor->page))
        return false;
    if (header->encoding != ENCODING_PLAIN && !uses_dictionary(header->encoding) && !is_delta)
        return has_foreign_encoding(cursor, header->encoding);
    if (cursor->leaf->is_optional && header->level_encoding != ENCODING_RLE)
        return has_foreign_encoding(cursor, header->level_encoding);
    parquet_input_t in = {cursor->page.items, cursor->page.items + cursor->page.count, false};
    uint32_t level_bytes = (uint32_t)header->level_bytes;
    if (header->kind == PAGE_DATA && cursor->leaf->is_optional && parquet_take(&in, sizeof level_bytes))
        memcpy(&level_bytes, cursor->page.items, sizeof level_bytes);
    const uint8_t *const levels = parquet_take(&in, level_bytes);
    if (!levels)
        return is_damaged(cursor);
    cursor->levels = (hybrid_t){.in = {levels, in.at, false}, .width = 1};
    cursor->plain = in;
    cursor->delta = is_delta ? unpack_delta_head(in) : (delta_t){0};
    const uint8_t *const width = parquet_take(&in, 1);
    in.is_bad |= width && *width > 32;
    cursor->indices = (hybrid_t){.in = in, .width = in.is_bad || !width ? 0 : *width};
    cursor->encoding = header->encoding;
    cursor->rows_left = header->count;
    return true;
}

bool parquet_cursor_fill(parquet_cursor_t *cursor)
{
    for (page_header_t header; !cursor->rows_left;)
        if (!take_header(cursor, &header) ||
            !(header.kind == PAGE_DICTIONARY ? take_dictionary(cursor, &header)
                                             : header.kind == PAGE_INDEX || take_data(cursor, &header)))
            return false;
    return true;
}

bool parquet_cursor_list(parquet_cursor_t *cursor)
{
    page_header_t header;
    if (!take_header(cursor, &header) || header.kind != PAGE_DICTIONARY || !take_dictionary(cursor, &header))
        return false;
    /* A writer whose dictionary has grown too large goes on without it. */
    while (cursor->offset < cursor->end)
        if (!take_header(cursor, &header) || !uses_dictionary(header.encoding))
            return false;
    return true;
}

static bool look_up(const parquet_cursor_t *cursor, uint64_t *values, size_t count)
{
    uint64_t beyond = 0;
    for (size_t i = 0; i < count; i++)
        beyond |= cursor->entry_count - 1 - values[i];
    if (beyond >> 63)
        return false;
    const uint64_t *const numbers = cursor->numbers.items;
    for (size_t i = 0; cursor->numbers.count && i < count; i++)
        values[i] = numbers[values[i]];
    return true;
}

static bool read_values(parquet_cursor_t *cursor, uint64_t *values, size_t count)
{
    if (cursor->encoding == ENCODING_PLAIN) {
        cursor->texts.count = cursor->leaf->physical == PHYSICAL_BYTES ? cursor->entry_count : 0;
        for (size_t i = 0; i < count; i++)
            values[i] = take_plain(cursor, &cursor->plain);
        return !cursor->plain.is_bad;
    }
    if (cursor->encoding == ENCODING_DELTA) {
        unpack_deltas(&cursor->delta, values, count);
        for (size_t i = 0; cursor->leaf->physical == PHYSICAL_INT32 && i < count; i++)
            values[i] = widened(cursor->leaf, values[i]);
        return !cursor->delta.in.is_bad;
    }
    unpack_hybrid(&cursor->indices, values, count);
    return !cursor->indices.in.is_bad && look_up(cursor, values, count);
}

ssize_t parquet_cursor_read(parquet_cursor_t *cursor, size_t rows, uint64_t *values, uint8_t *present)
{
    if (!cursor->leaf->is_optional)
        memset(present, 1, rows);
    const size_t count = cursor->leaf->is_optional ? unpack_flags(&cursor->levels, present, rows) : rows;
    uint64_t dense[CURSOR_MOST_ROWS + 1];
    cursor->rows_left -= rows;
    if (cursor->levels.in.is_bad || (count && !read_values(cursor, count < rows ? dense : values, count))) {
        is_damaged(cursor);
        return -1;
    }
    dense[count] = 0;
    if (!count)
        memset(values, 0, rows * sizeof *values);
    for (size_t i = 0, next = 0; count && count < rows && i < rows; next += present[i++])
        values[i] = dense[next] & -(uint64_t)present[i];
    return (ssize_t)count;
}
