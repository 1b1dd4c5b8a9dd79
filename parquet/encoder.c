/* The numbers of fields are those of parquet.thrift. */
#include "parquet/encoder.h"

#include "base/alloc.h"

static size_t plane_count(const parquet_encoder_t *encoder)
{
    return (encoder->column_count + 7) / 8;
}

void parquet_encoder_init(parquet_encoder_t *encoder, const parquet_field_t *fields, size_t count)
{
    *encoder = (parquet_encoder_t){.columns = xcalloc(count, sizeof(column_t)), .column_count = count};
    encoder->planes = xcalloc(plane_count(encoder), sizeof *encoder->planes);
    for (size_t i = 0; i < count; i++)
        column_init(&encoder->columns[i], fields[i]);
}

void parquet_encoder_free(parquet_encoder_t *encoder)
{
    for (size_t i = 0; i < encoder->column_count; i++)
        column_free(&encoder->columns[i]);
    for (size_t i = 0; i < plane_count(encoder); i++)
        VECTOR_FREE(&encoder->planes[i]);
    free(encoder->planes);
    free(encoder->columns);
    VECTOR_FREE(&encoder->index);
    VECTOR_FREE(&encoder->annotations);
    column_scratch_free(&encoder->scratch);
}

void parquet_encoder_annotate(parquet_encoder_t *encoder, const char *key, const char *value)
{
    thrift_put_pair(&encoder->annotations, key, value);
    encoder->annotation_count++;
}

bool parquet_encoder_is_full(const parquet_encoder_t *encoder)
{
    bool is_full = encoder->rows >= PARQUET_GROUP_ROWS;
    for (size_t i = 0; i < encoder->column_count; i++)
        is_full |= column_is_full(&encoder->columns[i]);
    return is_full;
}

size_t parquet_encoder_most_bytes(const parquet_encoder_t *encoder)
{
    size_t bytes = 0;
    for (size_t i = 0; i < encoder->column_count; i++)
        bytes += column_most_bytes(&encoder->columns[i], encoder->rows) +
                 (encoder->at.size ? 0 : encoder->columns[i].fixed_bytes);
    return bytes;
}

void parquet_encoder_drop_rows(parquet_encoder_t *encoder)
{
    for (size_t i = 0; i < encoder->column_count; i++)
        column_clear(&encoder->columns[i]);
    encoder->rows = 0;
}

/* Every reader knows these annotations, which say all that the newer logical types would. */
static void put_field(parquet_field_t field, parquet_bytes_t *out)
{
    thrift_struct_t element = {.out = out};
    thrift_put_i32(&element, 1, parquet_physical(field.type));
    thrift_put_i32(&element, 3, REPETITION_OPTIONAL);
    thrift_put_text(&element, 4, field.name);
    if (field.type == PARQUET_STRING)
        thrift_put_i32(&element, 6, CONVERTED_UTF8);
    if (field.type == PARQUET_UINT64)
        thrift_put_i32(&element, 6, CONVERTED_UINT_64);
    if (field.type == PARQUET_TIMESTAMP) {
        thrift_put_i32(&element, 6, CONVERTED_TIMESTAMP_MICROS);
        /* But without this one, some take the time to be local. */
        thrift_struct_t logical = thrift_put_struct(&element, 10), timestamp = thrift_put_struct(&logical, 8);
        thrift_put_field(&timestamp, 1, THRIFT_TRUE);
        thrift_struct_t unit = thrift_put_struct(&timestamp, 2);
        const thrift_struct_t micros = thrift_put_struct(&unit, 2);
        thrift_put_end(&micros);
        thrift_put_end(&unit);
        thrift_put_end(&timestamp);
        thrift_put_end(&logical);
    }
    thrift_put_end(&element);
}

/* The FileMetaData. */
static void put_metadata(const parquet_encoder_t *encoder, parquet_mark_t at, parquet_bytes_t *out)
{
    thrift_struct_t file = {.out = out}, root = file;
    thrift_put_i32(&file, 1, 2);
    thrift_put_list(&file, 2, THRIFT_STRUCT, 1 + encoder->column_count);
    thrift_put_text(&root, 4, "schema");
    thrift_put_i32(&root, 5, encoder->column_count);
    thrift_put_end(&root);
    for (size_t i = 0; i < encoder->column_count; i++)
        put_field(encoder->columns[i].field, out);
    thrift_put_i64(&file, 3, at.rows);
    thrift_put_list(&file, 4, THRIFT_STRUCT, at.groups);
    parquet_append(out, encoder->index.items, at.index_bytes);
    if (encoder->annotation_count)
        thrift_put_list(&file, 5, THRIFT_STRUCT, encoder->annotation_count);
    parquet_append(out, encoder->annotations.items, encoder->annotations.count);
    thrift_put_text(&file, 6, "ticktrail version " TT_VERSION);
    /* Without an order for each column, readers ignore its bounds. */
    thrift_put_list(&file, 7, THRIFT_STRUCT, encoder->column_count);
    for (size_t i = 0; i < encoder->column_count; i++) {
        thrift_struct_t order = {.out = out};
        const thrift_struct_t by_type = thrift_put_struct(&order, 1);
        thrift_put_end(&by_type);
        thrift_put_end(&order);
    }
    thrift_put_end(&file);
}

static size_t begin_frame(parquet_bytes_t *out)
{
    parquet_append(out, &(parquet_frame_t){0}, sizeof(parquet_frame_t));
    return out->count;
}

static void end_frame(parquet_bytes_t *out, size_t pages_at, size_t metadata_at)
{
    const parquet_frame_t head = {PARQUET_FRAME_MAGIC, (uint32_t)(metadata_at - pages_at),
                                  (uint32_t)(out->count - metadata_at)};
    memcpy(out->items + pages_at - sizeof head, &head, sizeof head);
    parquet_append(out, "\n", 1);
}

/* `origin` turns a place in `out` into one in the file. */
static void put_group(parquet_encoder_t *encoder, uint64_t origin, parquet_bytes_t *out)
{
    parquet_bytes_t *const index = &encoder->index;
    const size_t pages_at = begin_frame(out), rows = encoder->rows;
    size_t unpacked = 0;
    index->count = encoder->at.index_bytes;
    thrift_struct_t group = {.out = index};
    thrift_put_list(&group, 1, THRIFT_STRUCT, encoder->column_count);
    for (size_t i = 0; i < encoder->column_count; i++) {
        memset(parquet_presence(encoder, i / 8, 8), 0, 8);
        const column_rows_t presence = {encoder->planes[i / 8].items, i % 8, rows};
        unpacked += column_write(&encoder->columns[i], presence, &encoder->scratch, origin + out->count, out, index);
    }
    thrift_put_i64(&group, 2, unpacked);
    thrift_put_i64(&group, 3, rows);
    thrift_put_end(&group);
    const size_t metadata_at = out->count;
    parquet_append(out, index->items + encoder->at.index_bytes, index->count - encoder->at.index_bytes);
    end_frame(out, pages_at, metadata_at);
    encoder->at.index_bytes = index->count;
    encoder->at.rows += rows;
    encoder->at.groups++;
    parquet_encoder_drop_rows(encoder);
}

void parquet_encode_group(parquet_encoder_t *encoder, parquet_bytes_t *out)
{
    const uint64_t origin = encoder->at.size - out->count;
    if (encoder->at.size == 0) {
        parquet_append(out, PARQUET_MAGIC, PARQUET_MAGIC_BYTES);
        const size_t metadata_at = begin_frame(out);
        put_metadata(encoder, encoder->at, out);
        end_frame(out, metadata_at, metadata_at);
    }
    if (encoder->rows)
        put_group(encoder, origin, out);
    encoder->at.size = origin + out->count;
}

void parquet_encode_footer(const parquet_encoder_t *encoder, parquet_bytes_t *out)
{
    const size_t start = out->count;
    put_metadata(encoder, encoder->at, out);
    parquet_append(out, &(uint32_t){(uint32_t)(out->count - start)}, sizeof(uint32_t));
    parquet_append(out, PARQUET_MAGIC, PARQUET_MAGIC_BYTES);
}

size_t parquet_footer_size(const parquet_encoder_t *encoder)
{
    if (encoder->at.size == 0)
        return 0;
    parquet_bytes_t rest = {0};
    put_metadata(encoder, (parquet_mark_t){.rows = encoder->at.rows, .groups = encoder->at.groups}, &rest);
    free(rest.items);
    return rest.count + encoder->at.index_bytes + sizeof(uint32_t) + PARQUET_MAGIC_BYTES;
}
