/* What a Parquet file holds, and where: from its footer, or from the frames of one of ours that has none yet. */
#ifndef TT_PARQUET_FILE_H
#define TT_PARQUET_FILE_H

#include "parquet/encoder.h"

#include <sys/types.h>

typedef struct {
    char *name; /* as it is stored; of a nested column, the outermost */
    parquet_physical_t physical;
    bool is_optional, is_nested;
    bool is_unsigned;
    bool is_annotated; /* as a decimal, a time or such, so its integers are not its values */
} parquet_leaf_t;

typedef struct {
    uint64_t offset, size;
    uint64_t codec;
    uint64_t nulls;      /* 0 if it is not known */
    bool has_bounds;     /* of a column of 64-bit integers */
    uint32_t annotation; /* where the value for `chunk_key` starts in `annotations`, plus 1; or 0 */
    uint64_t least, most;
} parquet_chunk_t;

typedef struct {
    uint64_t rows;
    uint64_t frame_end; /* if it was found by its frame */
} parquet_group_t;

/* As pread(). */
typedef ssize_t parquet_read_t(void *source, void *into, size_t size, uint64_t offset);

/* `source` points to an int. */
parquet_read_t parquet_read_descriptor;

/* The caller sets the first four, and the rest to zeros. */
typedef struct {
    parquet_read_t *read;
    void *source;
    uint64_t size;
    const char *chunk_key; /* the metadata to keep of each chunk, or NULL */

    VECTOR(parquet_leaf_t) leaves;
    VECTOR(parquet_group_t) groups;
    VECTOR(parquet_chunk_t) chunks; /* by group, then by leaf */
    parquet_bytes_t annotations;    /* texts, each ending in NUL */
    bool has_footer;
    uint64_t framed_size; /* without one: up to the end of the last whole frame */
    int error;            /* the errno value of a read that failed */
    char problem[400];
} parquet_file_t;

/* False, with `problem`. A file of ours that was cut short has the row groups that are whole, and perhaps no leaves. */
bool parquet_file_open(parquet_file_t *file);

/* The same by the frames alone, whatever follows them. If `encoder` is not NULL, it is set to go on after the last. */
bool parquet_file_walk(parquet_file_t *file, parquet_encoder_t *encoder);

void parquet_file_free(parquet_file_t *file);

static inline const parquet_chunk_t *parquet_chunk(const parquet_file_t *file, size_t group, size_t leaf)
{
    return &file->chunks.items[group * file->leaves.count + leaf];
}

/* Replaces `bytes` by that part of the file. False, with `problem`. */
bool parquet_file_load(parquet_file_t *file, uint64_t offset, uint64_t size, parquet_bytes_t *bytes);

/* Sets `problem`, and returns false. */
bool parquet_fail(parquet_file_t *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
