/* Writes a flat table as a Parquet file, row by row:
 *
 *     static const parquet_field_t fields[] = {{"name", PARQUET_STRING}, {"ns", PARQUET_INT64}};
 *     parquet_writer_t *const writer = parquet_writer_new(fd, fields, COUNT_OF(fields));
 *     parquet_put_text(writer, 0, "request");
 *     parquet_put_int(writer, 1, 1200);
 *     parquet_end_row(writer);
 *     const int error = parquet_writer_close(writer);
 *
 * A column that a row does not set is null. Row groups end by themselves, so memory stays bounded. Each has its
 * columns' least and greatest values and null counts, and its pages are compressed with zstd. A table without rows is a
 * valid file too. After a write fails, the rest is discarded, and parquet_writer_close() tells of it.
 */
#ifndef TT_PARQUET_WRITER_H
#define TT_PARQUET_WRITER_H

#include "parquet/format.h"

typedef struct parquet_writer parquet_writer_t;

/* `fd` is an empty file or a pipe, and stays the caller's, to sync and close. The fields, at least one, are copied. */
parquet_writer_t *parquet_writer_new(int fd, const parquet_field_t *fields, size_t count);

/* zstd's level; otherwise it is as fast as can be. */
void parquet_set_level(parquet_writer_t *writer, int level);

/* Adds a pair to the file's key-value metadata, at any time. */
void parquet_annotate(parquet_writer_t *writer, const char *key, const char *value);

/* Each sets a column of the current row, at most once. */
void parquet_put_int(parquet_writer_t *writer, size_t column, int64_t value); /* also booleans and timestamps */
void parquet_put_uint(parquet_writer_t *writer, size_t column, uint64_t value);
void parquet_put_double(parquet_writer_t *writer, size_t column, double value);
void parquet_put_text(parquet_writer_t *writer, size_t column, const char *text); /* valid UTF-8, or NULL for null */
void parquet_put_bytes(parquet_writer_t *writer, size_t column, const char *text, size_t length);

void parquet_end_row(parquet_writer_t *writer);

/* Ends the row group early, between rows: readers skip by whole groups. */
void parquet_end_group(parquet_writer_t *writer);

/* Has `describe` called as each row group ends. What it returns, unless NULL, is kept under `key` in the metadata of
 * the group's first column. */
void parquet_annotate_groups(parquet_writer_t *writer, const char *key, const char *(*describe)(void *), void *context);

/* 0, or the errno value of the first write that failed, for a caller that would rather stop. */
int parquet_writer_error(const parquet_writer_t *writer);

/* Writes the rest and the footer, and frees the writer. Returns as parquet_writer_error(). */
int parquet_writer_close(parquet_writer_t *writer);

/* Writes all of `bytes`, and empties them. Returns 0 or an errno value. */
int parquet_write_out(int fd, parquet_bytes_t *bytes);

#endif
