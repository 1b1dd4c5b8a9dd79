#include "parquet/column.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)
#define MOST_TEXTS (UINT16_MAX - COLUMN_MOST_AT_ONCE)
#define MOST_TEXT_BYTES (4u << 20)
#define LONGEST_BOUND 64
#define FRAMING_BYTES 224 /* two pages' headers, and metadata twice */

static size_t width_of(const column_t *column)
{
    return column->field.type == PARQUET_BOOLEAN ? 1 : column->field.type == PARQUET_INT32 ? 4 : 8;
}

static inline size_t home_of(uint64_t number)
{
    return number * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / COLUMN_SLOTS + 1);
}

void column_init(column_t *column, parquet_field_t field)
{
    column->field = (parquet_field_t){xstrdup(field.name), field.type};
    column->fixed_bytes = FRAMING_BYTES + 2 * strlen(field.name);
    column_clear(column);
}

void column_clear(column_t *column)
{
    const bool is_plain = column->field.type == PARQUET_BOOLEAN || column->field.type == PARQUET_DOUBLE;
    column->encoding = is_plain ? ENCODING_PLAIN : ENCODING_DICTIONARY;
    column->count = column->encoded.count = column->annotation.count = 0;
    column->text_bytes = column->number_count = column->pending_count = 0;
    column->least = UINT64_MAX;
    column->most = 0;
    intern_free(&column->texts);
    memset(column->slots, 0, sizeof column->slots);
    memset(column->slot_numbers, 0, sizeof column->slot_numbers);
    column->slot_numbers[home_of(0)] = 1;
}

void column_free(column_t *column)
{
    free((char *)column->field.name);
    intern_free(&column->texts);
    VECTOR_FREE(&column->indices);
    VECTOR_FREE(&column->encoded);
    VECTOR_FREE(&column->annotation);
}

void column_scratch_free(column_scratch_t *scratch)
{
    ZSTD_freeCCtx(scratch->zstd);
    VECTOR_FREE(&scratch->page);
    VECTOR_FREE(&scratch->packed);
}

uint64_t column_text(column_t *column, const char *text, size_t length)
{
    parquet_bytes_t *const key = &column->encoded;
    key->count = 0;
    parquet_append(key, "-", 1);
    parquet_append(key, text, length);
    const size_t known = column->texts.texts.count;
    const uint32_t id = intern(&column->texts, (const char *)key->items, key->count);
    column->text_bytes += id > known ? length : 0;
    return id - 1;
}

void column_annotate(column_t *column, const char *key, const char *value)
{
    column->annotation.count = 0;
    if (value)
        thrift_put_pair(&column->annotation, key, value);
}

bool column_is_full(const column_t *column)
{
    return column->texts.texts.count >= MOST_TEXTS || column->text_bytes >= MOST_TEXT_BYTES;
}

/* Turns an integer into one that sorts right without a sign, and back. */
static uint64_t rank_flip(const column_t *column)
{
    return column->field.type == PARQUET_UINT64 ? 0 : SIGN_BIT;
}

static void widen_bounds(column_t *column, const uint64_t *values, size_t count)
{
    const uint64_t flip = rank_flip(column);
    uint64_t least = column->least, most = column->most;
    for (size_t i = 0; i < count; i++) {
        least = min_u64(least, values[i] ^ flip);
        most = max_u64(most, values[i] ^ flip);
    }
    column->least = least;
    column->most = most;
}

static void encode_pending(column_t *column, parquet_bytes_t *out)
{
    const uint64_t *const values = column->pending, flip = rank_flip(column);
    const size_t last = column->pending_count - 1;
    const bool rises = last && pack_delta_block(out, values, last, column->field.type == PARQUET_INT32);
    if (rises && (values[0] ^ flip) <= (values[last] ^ flip))
        widen_bounds(column, (const uint64_t[]){values[0], values[last]}, 2);
    else if (!column->lacks_bounds)
        widen_bounds(column, values, column->pending_count);
    column->pending[0] = values[last];
    column->pending_count = 1;
}

static void add_deltas(column_t *column, const uint64_t *values, size_t count)
{
    column->count += count;
    while (count) {
        const size_t taken = min_u64(count, COUNT_OF(column->pending) - column->pending_count);
        memcpy(column->pending + column->pending_count, values, taken * sizeof *values);
        values += taken;
        count -= taken;
        if ((column->pending_count += taken) == COUNT_OF(column->pending))
            encode_pending(column, &column->encoded);
    }
}

static void give_up_dictionary(column_t *column)
{
    const size_t count = column->count;
    column->encoding = ENCODING_DELTA;
    column->first = column->numbers[0];
    for (column->count = 0; column->count < count;) {
        uint64_t values[DELTA_BLOCK];
        const size_t some = min_u64(count - column->count, DELTA_BLOCK);
        for (size_t i = 0; i < some; i++)
            values[i] = column->numbers[column->indices.items[column->count + i]];
        add_deltas(column, values, some);
    }
}

/* 1 + its index, or 0 if the dictionary is full. */
static __attribute__((noinline)) uint16_t find_number(column_t *column, uint64_t number)
{
    size_t at = home_of(number);
    while (column->slots[at] && column->slot_numbers[at] != number)
        at = (at + 1) % COLUMN_SLOTS;
    if (!column->slots[at] && column->number_count < COLUMN_MOST_NUMBERS) {
        column->slot_numbers[at] = column->numbers[column->number_count++] = number;
        column->slots[at] = (uint16_t)column->number_count;
    }
    return column->slots[at];
}

/* Returns how many fitted the dictionary. */
static size_t add_numbers(column_t *column, const uint64_t *values, size_t count)
{
    uint16_t *const indices = column_entries(column, count);
    size_t i = 0;
    for (; i < count; i++) {
        const size_t at = home_of(values[i]);
        uint16_t found = column->slots[at];
        if (__builtin_expect(column->slot_numbers[at] != values[i], 0) && !(found = find_number(column, values[i])))
            break;
        indices[i] = found - 1;
    }
    column->count += i;
    return i;
}

void column_add(column_t *column, const uint64_t *values, size_t count)
{
    if (column->encoding == ENCODING_PLAIN) {
        for (size_t i = 0; i < count; i++, column->count++)
            parquet_append(&column->encoded, &values[i], width_of(column));
    } else if (column->field.type == PARQUET_STRING) {
        uint16_t *const indices = column_entries(column, count);
        for (size_t i = 0; i < count; i++)
            indices[i] = (uint16_t)values[i];
        column->count += count;
    } else {
        const size_t fitted = column->encoding == ENCODING_DICTIONARY ? add_numbers(column, values, count) : 0;
        if (fitted < count && column->encoding == ENCODING_DICTIONARY)
            give_up_dictionary(column);
        add_deltas(column, values + fitted, count - fitted);
    }
}

void column_repeat(column_t *column, uint64_t value, size_t count)
{
    column_add(column, &value, count > 0);
    if (count > 1 && column->encoding == ENCODING_DICTIONARY) {
        uint16_t *const indices = column_entries(column, count), index = indices[-1];
        for (size_t i = 0; i < count - 1; i++)
            indices[i] = index;
        column->count += count - 1;
    } else if (count > 1) {
        uint64_t values[DELTA_BLOCK];
        for (size_t i = 0; i < DELTA_BLOCK; i++)
            values[i] = value;
        column_add(column, values, count - 1);
    }
}

static size_t entry_count(const column_t *column)
{
    return column->texts.texts.count + column->number_count;
}

size_t column_most_bytes(const column_t *column, size_t rows)
{
    const size_t indices = column->encoding == ENCODING_DICTIONARY ? sizeof(uint16_t) * column->count : 0;
    const size_t pages = rows / 8 + indices + column->encoded.count + column->text_bytes +
                         sizeof(uint64_t) * (entry_count(column) + column->pending_count);
    return column->fixed_bytes + 4 * min_u64(column->text_bytes, LONGEST_BOUND) + pages + pages / 128;
}

static void lay_out_dictionary(const column_t *column, parquet_bytes_t *page)
{
    for (size_t i = 0; i < column->number_count; i++)
        parquet_append(page, &column->numbers[i], width_of(column));
    for (size_t i = 0; i < column->texts.texts.count; i++) {
        const interned_t *const entry = &column->texts.texts.items[i];
        parquet_append(page, &(uint32_t){entry->length - 1}, sizeof(uint32_t));
        parquet_append(page, entry->text + 1, entry->length - 1);
    }
}

static void lay_out_levels(const column_t *column, column_rows_t presence, parquet_bytes_t *page)
{
    parquet_append(page, &(uint32_t){0}, sizeof(uint32_t));
    if (column->count == 0 || column->count == presence.rows) {
        pack_run(page, column->count != 0, 1, presence.rows);
    } else {
        parquet_append_varint(page, (presence.rows + 7) / 8 << 1 | 1);
        pack_bits(page, presence.bytes, presence.bit, presence.rows);
    }
    memcpy(page->items, &(uint32_t){(uint32_t)(page->count - sizeof(uint32_t))}, sizeof(uint32_t));
}

static void lay_out_values(column_t *column, parquet_bytes_t *page)
{
    if (column->encoding == ENCODING_DICTIONARY) {
        memset(column->indices.items + column->count, 0, 8 * sizeof *column->indices.items);
        pack_indices(page, column->indices.items, column->count, entry_count(column));
    } else if (column->field.type == PARQUET_BOOLEAN) {
        memset(parquet_room(&column->encoded, 8), 0, 8);
        pack_bits(page, column->encoded.items, 0, column->count);
    } else {
        if (column->encoding == ENCODING_DELTA)
            pack_delta_head(page, column->count, column->first);
        parquet_append(page, column->encoded.items, column->encoded.count);
        if (column->encoding == ENCODING_DELTA)
            encode_pending(column, page);
    }
}

static void compress_page(column_scratch_t *scratch)
{
    ZSTD_CCtx *const zstd = scratch->zstd = scratch->zstd ? scratch->zstd : xchecked(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, scratch->level ? scratch->level : 1);
    /* At the fastest, it passes over short matches, which save little that Huffman's code does not. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, scratch->level ? 0 : 7);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, scratch->level ? 0 : 11);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1); /* or damage would read as other numbers */
    const size_t most = ZSTD_compressBound(scratch->page.count);
    scratch->packed.count = 0;
    const size_t size =
        ZSTD_compress2(zstd, parquet_room(&scratch->packed, most), most, scratch->page.items, scratch->page.count);
    xchecked(ZSTD_isError(size) ? NULL : scratch); /* with that much room, only memory can fail it */
    scratch->packed.count = size;
}

/* Of scratch->page, which it empties. Returns its unpacked size, with the header. */
static size_t put_page(column_scratch_t *scratch, unsigned kind, size_t count, unsigned encoding, parquet_bytes_t *out)
{
    compress_page(scratch);
    const size_t start = out->count;
    thrift_struct_t header = {.out = out};
    thrift_put_i32(&header, 1, kind);
    thrift_put_i32(&header, 2, scratch->page.count);
    thrift_put_i32(&header, 3, scratch->packed.count);
    thrift_struct_t detail = thrift_put_struct(&header, kind == PAGE_DATA ? 5 : 7);
    thrift_put_i32(&detail, 1, count);
    thrift_put_i32(&detail, 2, encoding);
    for (uint8_t levels = 3; kind == PAGE_DATA && levels <= 4; levels++)
        thrift_put_i32(&detail, levels, ENCODING_RLE);
    thrift_put_end(&detail);
    thrift_put_end(&header);
    const size_t size = out->count - start + scratch->page.count;
    parquet_append(out, scratch->packed.items, scratch->packed.count);
    scratch->page.count = 0;
    return size;
}

static void put_text_bounds(const column_t *column, thrift_struct_t *statistics)
{
    const interned_t *least = column->texts.texts.items, *most = least;
    bool has_nul = false;
    for (const interned_t *entry = least; entry < column->texts.texts.items + column->texts.texts.count; entry++) {
        least = strcmp(entry->text, least->text) < 0 ? entry : least;
        most = strcmp(entry->text, most->text) > 0 ? entry : most;
        has_nul |= strlen(entry->text) != entry->length;
    }
    if (has_nul || least->length > LONGEST_BOUND || most->length > LONGEST_BOUND)
        return;
    thrift_put_text(statistics, 5, most->text + 1);
    thrift_put_text(statistics, 6, least->text + 1);
}

/* Readers disagree on where NaN sorts, and want the two zeros told apart. */
static void put_double_bounds(const column_t *column, thrift_struct_t *statistics)
{
    double least = INFINITY, most = -INFINITY, value = 0;
    for (size_t i = 0; i < column->count; i++) {
        memcpy(&value, column->encoded.items + i * sizeof value, sizeof value);
        if (isnan(value))
            return;
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    thrift_put_binary(statistics, 5, &(double){most == 0 ? 0.0 : most}, sizeof most);
    thrift_put_binary(statistics, 6, &(double){least == 0 ? -0.0 : least}, sizeof least);
}

static void put_statistics(column_t *column, size_t rows, thrift_struct_t *metadata)
{
    thrift_struct_t statistics = thrift_put_struct(metadata, 12);
    thrift_put_i64(&statistics, 3, rows - column->count);
    if (column->count && column->field.type == PARQUET_STRING) {
        put_text_bounds(column, &statistics);
    } else if (column->count && column->field.type == PARQUET_DOUBLE) {
        put_double_bounds(column, &statistics);
    } else if (column->count && column->field.type != PARQUET_BOOLEAN && !column->lacks_bounds) {
        widen_bounds(column, column->numbers, column->number_count);
        thrift_put_binary(&statistics, 5, &(uint64_t){column->most ^ rank_flip(column)}, width_of(column));
        thrift_put_binary(&statistics, 6, &(uint64_t){column->least ^ rank_flip(column)}, width_of(column));
    }
    thrift_put_end(&statistics);
}

size_t column_write(column_t *column, column_rows_t presence, column_scratch_t *scratch, uint64_t offset,
                    parquet_bytes_t *pages, parquet_bytes_t *metadata)
{
    const size_t start = pages->count;
    size_t unpacked = 0;
    column->encoding = column->count ? column->encoding : ENCODING_PLAIN;
    const bool has_dictionary = column->encoding == ENCODING_DICTIONARY;
    if (has_dictionary) {
        lay_out_dictionary(column, &scratch->page);
        unpacked += put_page(scratch, PAGE_DICTIONARY, entry_count(column), ENCODING_PLAIN, pages);
    }
    const uint64_t data_offset = offset + pages->count - start;
    lay_out_levels(column, presence, &scratch->page);
    if (column->count)
        lay_out_values(column, &scratch->page);
    unpacked += put_page(scratch, PAGE_DATA, presence.rows, column->encoding, pages);

    thrift_struct_t chunk = {.out = metadata};
    thrift_put_i64(&chunk, 2, 0);
    thrift_struct_t about = thrift_put_struct(&chunk, 3);
    thrift_put_i32(&about, 1, parquet_physical(column->field.type));
    thrift_put_list(&about, 2, THRIFT_I32, 2u + has_dictionary);
    parquet_append(metadata, (const uint8_t[]){ENCODING_RLE << 1, (uint8_t)(column->encoding << 1), ENCODING_PLAIN},
                   2u + has_dictionary);
    thrift_put_list(&about, 3, THRIFT_BINARY, 1);
    parquet_append_varint(metadata, strlen(column->field.name));
    parquet_append(metadata, column->field.name, strlen(column->field.name));
    thrift_put_i32(&about, 4, CODEC_ZSTD);
    thrift_put_i64(&about, 5, presence.rows);
    thrift_put_i64(&about, 6, unpacked);
    thrift_put_i64(&about, 7, pages->count - start);
    if (column->annotation.count)
        thrift_put_list(&about, 8, THRIFT_STRUCT, 1);
    parquet_append(metadata, column->annotation.items, column->annotation.count);
    thrift_put_i64(&about, 9, data_offset);
    if (has_dictionary)
        thrift_put_i64(&about, 11, offset);
    put_statistics(column, presence.rows, &about);
    thrift_put_end(&about);
    thrift_put_end(&chunk);
    return unpacked;
}
