#include "daemon/store/groups.h"

#include "base/minmax.h"
#include "parquet/file.h"
#include "parquet/writer.h"

#include <errno.h>
#include <unistd.h>

#define MOST_INDEX_BYTES (4u << 20)

/* Events that come this far apart leave the time to make them a tenth smaller. */
#define LEISURELY_NS 1500
#define LEISURELY_LEVEL 5

void groups_free(groups_t *groups)
{
    event_table_free(groups->table);
    VECTOR_FREE(&groups->flying);
}

int groups_continue(groups_t *groups, const columns_t *columns, int fd, uint64_t size)
{
    if (!groups->table)
        *groups = (groups_t){.table = event_table_new(columns), .usual_share = 1};
    parquet_encoder_t *const encoder = &groups->table->encoder;
    if (encoder->at.size == size)
        return 0;
    parquet_file_t file = {.read = parquet_read_descriptor, .source = &fd, .size = size};
    const bool is_whole = size == 0 || (parquet_file_walk(&file, encoder) && file.framed_size == size &&
                                        file.leaves.count == encoder->column_count);
    parquet_file_free(&file);
    groups->safe = encoder->at;
    groups_roll_back(groups, !size || !is_whole);
    return is_whole ? 0 : file.error ? file.error : ENODATA;
}

void groups_add(groups_t *groups, const event_t *events, size_t count)
{
    if (!count)
        return;
    groups->first_ts = groups->table->encoder.rows ? groups->first_ts : events[0].ts;
    groups->last_ts = events[count - 1].ts;
    event_table_add(groups->table, events, count);
    groups->most_bytes = event_table_most_bytes(groups->table);
}

uint64_t groups_encode(groups_t *groups, bool is_last)
{
    parquet_encoder_t *const encoder = &groups->table->encoder;
    const uint64_t before = encoder->at.size + groups->footer_bytes;
    const bool is_leisurely = elapsed(groups->first_ts, groups->last_ts) >= encoder->rows * LEISURELY_NS;
    encoder->scratch.level = is_leisurely ? LEISURELY_LEVEL : 0;
    groups->flying.count = 0;
    event_table_encode(groups->table, &groups->flying);
    if (is_last)
        parquet_encode_footer(encoder, &groups->flying);
    groups->footer_bytes = parquet_footer_size(encoder);
    const uint64_t added = encoder->at.size + groups->footer_bytes - before;
    groups->usual_share = groups->most_bytes ? (double)added / (double)groups->most_bytes : groups->usual_share;
    groups->most_bytes = 0;
    return added;
}

void groups_commit(groups_t *groups)
{
    if (groups->table)
        groups->safe = groups->table->encoder.at;
}

void groups_roll_back(groups_t *groups, bool is_gone)
{
    if (!groups->table)
        return;
    parquet_encoder_t *const encoder = &groups->table->encoder;
    encoder->at = groups->safe = is_gone ? (parquet_mark_t){0} : groups->safe;
    parquet_encoder_drop_rows(encoder);
    groups->footer_bytes = parquet_footer_size(encoder);
    groups->most_bytes = 0;
}

int groups_seal(groups_t *groups, int fd)
{
    parquet_bytes_t footer = {0};
    parquet_encode_footer(&groups->table->encoder, &footer);
    const int error = lseek(fd, (off_t)groups->safe.size, SEEK_SET) < 0 ? errno : parquet_write_out(fd, &footer);
    VECTOR_FREE(&footer);
    return error;
}

uint64_t groups_part_size(const groups_t *groups)
{
    const uint64_t waiting = (uint64_t)((double)groups->most_bytes * groups->usual_share);
    return groups->table ? groups->table->encoder.at.size + groups->footer_bytes + waiting : 0;
}

bool groups_are_many(const groups_t *groups)
{
    return groups->safe.index_bytes >= MOST_INDEX_BYTES;
}
