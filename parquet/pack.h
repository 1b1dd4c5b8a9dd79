/* Parquet's encodings of small numbers and of differences. They are laid out for the compressor that follows: values
 * never straddle bytes, and equal values look the same wherever they are. */
#ifndef TT_PARQUET_PACK_H
#define TT_PARQUET_PACK_H

#include "parquet/format.h"

#define DELTA_BLOCK 128u

/* `count` times one value of `width` bits, in the hybrid of runs and packed bits. */
void pack_run(parquet_bytes_t *out, uint16_t value, unsigned width, size_t count);

/* One bit of each byte. They are followed by seven zeros. */
void pack_bits(parquet_bytes_t *out, const uint8_t *flags, unsigned bit, size_t count);

/* A dictionary's indices, with their width in front. They are followed by seven zeros. */
void pack_indices(parquet_bytes_t *out, const uint16_t *indices, size_t count, size_t entries);

/* What precedes the blocks of DELTA_BINARY_PACKED. */
void pack_delta_head(parquet_bytes_t *out, size_t count, uint64_t first);

/* One block: how values[1] to values[DELTA_BLOCK] differ from the one before, of which `count` are meant.
 * Returns whether they rise, and by so little that they can have wrapped around only once. */
bool pack_delta_block(parquet_bytes_t *out, const uint64_t *values, size_t count, bool is_32_bit);

#endif
