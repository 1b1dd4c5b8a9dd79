#include "daemon/store/whole.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/encode/table.h"
#include "parquet/writer.h"

#define WRITE_BYTES (256u << 10)

struct whole_file {
    int fd, error;
    tt_format_t format;
    columns_t columns;
    encoder_t *encoder;   /* for text */
    event_table_t *table; /* for Parquet */
    parquet_bytes_t out;
    uint64_t size;
};

whole_file_t *whole_file_new(int fd, tt_format_t format, const columns_t *columns)
{
    whole_file_t *const file = xcalloc(1, sizeof *file);
    *file = (whole_file_t){.fd = fd, .format = format, .columns = *columns};
    if (format == TT_FORMAT_PARQUET)
        file->table = event_table_new(columns);
    else
        file->encoder = encoder_new();
    if (format == TT_FORMAT_CSV) {
        char *const start = (char *)parquet_room(&file->out, EVENT_FIXED_BYTES);
        file->out.count = (size_t)(encode_csv_heading(columns, start) - start);
    }
    return file;
}

static void write_out(whole_file_t *file)
{
    file->size += file->out.count;
    file->error = file->error ? file->error : parquet_write_out(file->fd, &file->out);
}

static void add_chunk(whole_file_t *file, const event_t *events, size_t count)
{
    if (file->table) {
        event_table_add(file->table, events, count);
        if (parquet_encoder_is_full(&file->table->encoder))
            event_table_encode(file->table, &file->out);
        return;
    }
    output_t output = {0};
    output.at[file->format] = (char *)parquet_room(&file->out, count * EVENT_MOST_BYTES);
    encode_events(file->encoder, &file->columns, events, count, &output, NULL);
    file->out.count = (size_t)((uint8_t *)output.at[file->format] - file->out.items);
}

void whole_file_add(whole_file_t *file, const event_t *events, size_t count)
{
    for (size_t done = 0; done < count && !file->error; done += EVENT_CHUNK) {
        add_chunk(file, events + done, min_u64(count - done, EVENT_CHUNK));
        if (file->out.count >= WRITE_BYTES)
            write_out(file);
    }
}

int whole_file_close(whole_file_t *file, uint64_t *bytes)
{
    if (file->table) {
        event_table_encode(file->table, &file->out);
        parquet_encode_footer(&file->table->encoder, &file->out);
    }
    write_out(file);
    const int error = file->error;
    *bytes += file->size;
    event_table_free(file->table);
    free(file->encoder);
    VECTOR_FREE(&file->out);
    free(file);
    return error;
}
