#include "parquet/writer.h"

#include "base/alloc.h"
#include "parquet/encoder.h"

#include <errno.h>
#include <unistd.h>

#define STAGED_ROWS 128u

/* A column takes values faster by the hundred. */
typedef struct {
    size_t count;
    uint64_t values[STAGED_ROWS];
    uint8_t present[STAGED_ROWS];
} stage_t;

struct parquet_writer {
    parquet_encoder_t encoder;
    parquet_bytes_t out;
    int fd, error;
    const char *group_key;
    const char *(*describe_group)(void *context);
    void *context;
    size_t staged_rows;
    stage_t stages[];
};

parquet_writer_t *parquet_writer_new(int fd, const parquet_field_t *fields, size_t count)
{
    parquet_writer_t *const writer = xcalloc(1, sizeof *writer + count * sizeof(stage_t));
    parquet_encoder_init(&writer->encoder, fields, count);
    writer->fd = fd;
    return writer;
}

void parquet_set_level(parquet_writer_t *writer, int level)
{
    writer->encoder.scratch.level = level;
}

void parquet_annotate(parquet_writer_t *writer, const char *key, const char *value)
{
    parquet_encoder_annotate(&writer->encoder, key, value);
}

void parquet_put_uint(parquet_writer_t *writer, size_t column, uint64_t value)
{
    stage_t *const stage = &writer->stages[column];
    const parquet_type_t type = writer->encoder.columns[column].field.type;
    stage->count += !stage->present[writer->staged_rows];
    stage->present[writer->staged_rows] = 1;
    stage->values[stage->count - 1] = type == PARQUET_INT32     ? (uint64_t)(int32_t)value
                                      : type == PARQUET_BOOLEAN ? (uint64_t)(value != 0)
                                                                : value;
}

void parquet_put_int(parquet_writer_t *writer, size_t column, int64_t value)
{
    parquet_put_uint(writer, column, (uint64_t)value);
}

void parquet_put_double(parquet_writer_t *writer, size_t column, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    parquet_put_uint(writer, column, bits);
}

void parquet_put_bytes(parquet_writer_t *writer, size_t column, const char *text, size_t length)
{
    parquet_put_uint(writer, column, column_text(&writer->encoder.columns[column], text, length));
}

void parquet_put_text(parquet_writer_t *writer, size_t column, const char *text)
{
    if (text)
        parquet_put_bytes(writer, column, text, strlen(text));
}

int parquet_write_out(int fd, parquet_bytes_t *bytes)
{
    const size_t length = bytes->count;
    bytes->count = 0;
    for (size_t done = 0; done < length;) {
        const ssize_t written = write(fd, bytes->items + done, length - done);
        if (written <= 0 && (written == 0 || errno != EINTR))
            return written ? errno : EIO;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static void write_out(parquet_writer_t *writer)
{
    writer->error = writer->error ? writer->error : parquet_write_out(writer->fd, &writer->out);
    writer->out.count = 0;
}

static void unstage(parquet_writer_t *writer)
{
    for (size_t i = 0; i < writer->encoder.column_count; i++) {
        stage_t *const stage = &writer->stages[i];
        uint8_t *const presence = parquet_presence(&writer->encoder, i / 8, STAGED_ROWS);
        for (size_t row = 0; row < STAGED_ROWS; row++)
            presence[row] = (uint8_t)((i % 8 ? presence[row] : 0) | stage->present[row] << i % 8);
        column_add(&writer->encoder.columns[i], stage->values, stage->count);
        stage->count = 0;
        memset(stage->present, 0, sizeof stage->present);
    }
    writer->encoder.rows += writer->staged_rows;
    writer->staged_rows = 0;
}

void parquet_annotate_groups(parquet_writer_t *writer, const char *key, const char *(*describe)(void *), void *context)
{
    writer->group_key = key;
    writer->describe_group = describe;
    writer->context = context;
}

void parquet_end_group(parquet_writer_t *writer)
{
    unstage(writer);
    if (writer->describe_group && writer->encoder.rows)
        column_annotate(&writer->encoder.columns[0], writer->group_key, writer->describe_group(writer->context));
    parquet_encode_group(&writer->encoder, &writer->out);
    write_out(writer);
}

void parquet_end_row(parquet_writer_t *writer)
{
    if (++writer->staged_rows < STAGED_ROWS)
        return;
    unstage(writer);
    if (parquet_encoder_is_full(&writer->encoder))
        parquet_end_group(writer);
}

int parquet_writer_error(const parquet_writer_t *writer)
{
    return writer->error;
}

int parquet_writer_close(parquet_writer_t *writer)
{
    parquet_end_group(writer);
    parquet_encode_footer(&writer->encoder, &writer->out);
    write_out(writer);
    const int error = writer->error;
    parquet_encoder_free(&writer->encoder);
    VECTOR_FREE(&writer->out);
    free(writer);
    return error;
}
