/* The numbers of fields are those of parquet.thrift. */
#include "parquet/file.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "parquet/thrift_read.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define MOST_METADATA_BYTES (256u << 20)
#define MOST_LEAVES 4096u
#define TAIL_BYTES (sizeof(uint32_t) + PARQUET_MAGIC_BYTES)

ssize_t parquet_read_descriptor(void *source, void *into, size_t size, uint64_t offset)
{
    return pread(*(const int *)source, into, size, (off_t)offset);
}

bool parquet_fail(parquet_file_t *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(file->problem, sizeof file->problem, format, arguments);
    va_end(arguments);
    return false;
}

bool parquet_file_load(parquet_file_t *file, uint64_t offset, uint64_t size, parquet_bytes_t *bytes)
{
    bytes->count = 0;
    parquet_room(bytes, 0);
    if (offset > file->size || size > file->size - offset)
        return parquet_fail(file, "it is damaged: its metadata points past its end");
    memset(parquet_room(bytes, size) + size, 0, PARQUET_SLACK);
    while (bytes->count < size) {
        const ssize_t got =
            file->read(file->source, bytes->items + bytes->count, size - bytes->count, offset + bytes->count);
        if (got == 0)
            return parquet_fail(file, "it was cut while it was being read");
        if (got < 0 && errno != EINTR)
            return parquet_fail(file, "%s", strerror(file->error = errno));
        bytes->count += got > 0 ? (size_t)got : 0;
    }
    return true;
}

void parquet_file_free(parquet_file_t *file)
{
    for (size_t i = 0; i < file->leaves.count; i++)
        free(file->leaves.items[i].name);
    VECTOR_FREE(&file->leaves);
    VECTOR_FREE(&file->groups);
    VECTOR_FREE(&file->chunks);
    VECTOR_FREE(&file->annotations);
}

static void take_logical_type(thrift_field_t logical, parquet_leaf_t *leaf)
{
    enum { STRING = 1, ENUM = 4, INTEGER = 10, ALWAYS_NULL = 11 };
    while (thrift_next(&logical))
        leaf->is_annotated |=
            logical.id != STRING && logical.id != ENUM && logical.id != INTEGER && logical.id != ALWAYS_NULL;
}

/* Returns how many children it has. */
static uint64_t take_element(parquet_input_t *in, parquet_leaf_t *leaf, parquet_input_t *name)
{
    uint64_t children = 0;
    for (thrift_field_t field = {.in = in}; thrift_next(&field);) {
        const uint64_t number = field.id == 1 || field.id == 3 || field.id == 6 ? thrift_count(&field) : 0;
        if (field.id == 1) {
            in->is_bad |= number > PHYSICAL_FIXED_BYTES;
            leaf->physical = (parquet_physical_t)number;
        } else if (field.id == 3) {
            leaf->is_optional = number == REPETITION_OPTIONAL;
            leaf->is_nested = number >= REPETITION_REPEATED;
        } else if (field.id == 4) {
            *name = thrift_binary(&field);
        } else if (field.id == 5) {
            children = thrift_count(&field);
        } else if (field.id == 6) {
            leaf->is_unsigned = number >= CONVERTED_UINT_8 && number <= CONVERTED_UINT_64;
            leaf->is_annotated |= number > CONVERTED_ENUM && (number < CONVERTED_UINT_8 || number > CONVERTED_INT_64);
        } else if (field.id == 10) {
            take_logical_type(thrift_struct(&field), leaf);
        }
    }
    return children;
}

/* The elements are a tree, depth first, after its root. */
static void take_schema(parquet_file_t *file, parquet_input_t *in, size_t count)
{
    parquet_input_t outer = {0};
    uint64_t descendants = 0; /* of `outer`, that are yet to come */
    in->is_bad |= count > MOST_LEAVES || file->leaves.count;
    for (size_t i = 0; i < count && !in->is_bad; i++) {
        parquet_leaf_t leaf = {0};
        parquet_input_t name = {in->at, in->at, false};
        const uint64_t children = take_element(in, &leaf, &name);
        if (i == 0)
            continue;
        leaf.is_nested |= descendants > 0;
        outer = descendants ? outer : name;
        descendants += children - (descendants > 0);
        if (!children) {
            leaf.name = xstrndup((const char *)outer.at, (size_t)(outer.end - outer.at));
            VECTOR_PUSH(&file->leaves, leaf);
        }
    }
}

static void take_statistics(thrift_field_t field, parquet_chunk_t *chunk)
{
    unsigned found = 0;
    while (thrift_next(&field)) {
        chunk->nulls = field.id == 3 ? thrift_count(&field) : chunk->nulls;
        const parquet_input_t bound = field.id == 5 || field.id == 6 ? thrift_binary(&field) : (parquet_input_t){0};
        if (bound.at && bound.end - bound.at == sizeof(uint64_t)) {
            memcpy(field.id == 5 ? &chunk->most : &chunk->least, bound.at, sizeof(uint64_t));
            found |= field.id == 5 ? 1 : 2;
        }
    }
    chunk->has_bounds = found == 3;
}

static void take_annotation(parquet_file_t *file, parquet_input_t *in, parquet_chunk_t *chunk)
{
    bool is_wanted = false;
    for (thrift_field_t field = {.in = in}; thrift_next(&field);) {
        const parquet_input_t text = thrift_binary(&field);
        const size_t length = (size_t)(text.end - text.at);
        if (field.id == 2 && is_wanted && file->annotations.count < MOST_METADATA_BYTES) {
            chunk->annotation = (uint32_t)file->annotations.count + 1;
            parquet_append(&file->annotations, text.at, length);
            parquet_append(&file->annotations, "", 1);
        }
        is_wanted = field.id == 1 && length == strlen(file->chunk_key) && !memcmp(text.at, file->chunk_key, length);
    }
}

static void take_column_metadata(parquet_file_t *file, thrift_field_t field, parquet_chunk_t *chunk)
{
    uint64_t dictionary = 0;
    while (thrift_next(&field)) {
        if (field.id == 4)
            chunk->codec = thrift_count(&field);
        else if (field.id == 7)
            chunk->size = thrift_count(&field);
        else if (field.id == 9)
            chunk->offset = thrift_count(&field);
        else if (field.id == 11)
            dictionary = thrift_count(&field);
        else if (field.id == 12)
            take_statistics(thrift_struct(&field), chunk);
        for (size_t left = field.id == 8 && file->chunk_key ? thrift_structs(&field) : 0; left; left--)
            take_annotation(file, field.in, chunk);
    }
    chunk->offset = dictionary && dictionary < chunk->offset ? dictionary : chunk->offset;
}

static void take_group(parquet_file_t *file, parquet_input_t *in, uint64_t frame_end)
{
    parquet_group_t group = {.frame_end = frame_end};
    for (thrift_field_t field = {.in = in}; thrift_next(&field);) {
        if (field.id == 3)
            group.rows = thrift_count(&field);
        const size_t count = field.id == 1 ? thrift_structs(&field) : 0;
        in->is_bad |= count > file->leaves.count;
        for (size_t i = 0; i < count && !in->is_bad; i++) {
            parquet_chunk_t chunk = {0};
            for (thrift_field_t inner = {.in = in}; thrift_next(&inner);)
                if (inner.id == 3)
                    take_column_metadata(file, thrift_struct(&inner), &chunk);
            in->is_bad |= !chunk.offset && chunk.size;
            VECTOR_PUSH(&file->chunks, chunk);
        }
    }
    in->is_bad |= !file->leaves.count || file->chunks.count != (file->groups.count + 1) * file->leaves.count;
    if (in->is_bad)
        file->chunks.count = file->groups.count * file->leaves.count;
    else
        VECTOR_PUSH(&file->groups, group);
}

static bool take_metadata(parquet_file_t *file, const uint8_t *bytes, size_t size)
{
    parquet_input_t in = {bytes, bytes + size, false};
    uint64_t rows = 0;
    bool is_encrypted = false;
    for (thrift_field_t field = {.in = &in}; thrift_next(&field);) {
        if (field.id == 2)
            take_schema(file, &in, thrift_structs(&field));
        if (field.id == 3)
            rows = thrift_count(&field);
        for (size_t left = field.id == 4 ? thrift_structs(&field) : 0; left && !in.is_bad; left--)
            take_group(file, &in, 0);
        is_encrypted |= field.id == 8;
    }
    for (size_t i = 0; i < file->groups.count; i++)
        rows -= file->groups.items[i].rows;
    if (in.is_bad || rows || !file->leaves.count)
        return parquet_fail(file, "its metadata is damaged, or has over %u columns", MOST_LEAVES);
    return !is_encrypted || parquet_fail(file, "it is encrypted");
}

/* Loads the metadata of the frame at `framed_size`, and returns the frame's end; or 0 if none is there whole. */
static uint64_t load_frame(parquet_file_t *file, parquet_bytes_t *metadata)
{
    parquet_frame_t head;
    if (!parquet_file_load(file, file->framed_size, sizeof head, metadata))
        return 0;
    memcpy(&head, metadata->items, sizeof head);
    const uint64_t start = file->framed_size + sizeof head + head.page_bytes;
    if (memcmp(head.magic, PARQUET_FRAME_MAGIC, sizeof head.magic) != 0 || head.metadata_bytes > MOST_METADATA_BYTES ||
        !parquet_file_load(file, start, head.metadata_bytes + 1, metadata) ||
        metadata->items[--metadata->count] != '\n')
        return 0;
    return start + head.metadata_bytes + 1;
}

bool parquet_file_walk(parquet_file_t *file, parquet_encoder_t *encoder)
{
    parquet_bytes_t metadata = {0};
    parquet_mark_t at = {0};
    file->framed_size = PARQUET_MAGIC_BYTES;
    uint64_t end = load_frame(file, &metadata);
    end = end && take_metadata(file, metadata.items, metadata.count) && !file->groups.count ? end : 0;
    for (file->framed_size = end; end && (end = load_frame(file, &metadata)); file->framed_size = end) {
        parquet_input_t in = {metadata.items, metadata.items + metadata.count, false};
        take_group(file, &in, end);
        if (in.is_bad)
            break;
        if (encoder) {
            encoder->index.count = at.index_bytes;
            parquet_append(&encoder->index, metadata.items, metadata.count);
        }
        at = (parquet_mark_t){end, at.rows + VECTOR_LAST(&file->groups)->rows, at.groups + 1,
                              at.index_bytes + metadata.count};
    }
    at.size = file->framed_size;
    if (encoder)
        encoder->at = at;
    VECTOR_FREE(&metadata);
    if (!file->framed_size)
        parquet_file_free(file);
    return !file->error;
}

/* With `bytes` at its tail. */
static bool take_footer(parquet_file_t *file, parquet_bytes_t *bytes)
{
    uint32_t size;
    memcpy(&size, bytes->items, sizeof size);
    if (size > MOST_METADATA_BYTES || size > file->size - TAIL_BYTES)
        return parquet_fail(file, "its footer is damaged, or is over %u MiB", MOST_METADATA_BYTES >> 20);
    return parquet_file_load(file, file->size - TAIL_BYTES - size, size, bytes) &&
           take_metadata(file, bytes->items, size);
}

/* Whether the file begins as ours do, as far as it goes. */
static bool is_framed(parquet_file_t *file, parquet_bytes_t *bytes)
{
    static const char opening[] = PARQUET_MAGIC PARQUET_FRAME_MAGIC;
    return parquet_file_load(file, 0, min_u64(file->size, strlen(opening)), bytes) &&
           (!memcmp(bytes->items, opening, bytes->count) ||
            parquet_fail(file, "it has no footer: it was cut short, or is still being written"));
}

bool parquet_file_open(parquet_file_t *file)
{
    parquet_bytes_t bytes = {0};
    const bool has_tail =
        file->size >= TAIL_BYTES && parquet_file_load(file, file->size - TAIL_BYTES, TAIL_BYTES, &bytes);
    file->has_footer = has_tail && !memcmp(bytes.items + sizeof(uint32_t), PARQUET_MAGIC, PARQUET_MAGIC_BYTES);
    const bool is_open =
        file->has_footer ? take_footer(file, &bytes) : is_framed(file, &bytes) && parquet_file_walk(file, NULL);
    VECTOR_FREE(&bytes);
    return is_open;
}
