/* Decoders for what pack.h writes, and for any other layout that those encodings allow. Each goes on from where it
 * stopped, may read PARQUET_SLACK bytes past its input, and marks that as bad if it runs out or makes no sense. */
#ifndef TT_PARQUET_UNPACK_H
#define TT_PARQUET_UNPACK_H

#include "parquet/thrift_read.h"

/* Runs of one value, mixed with stretches of packed ones. It starts as {in, width}, with a width of at most 32. */
typedef struct {
    parquet_input_t in;
    unsigned width;
    uint64_t left;         /* of this run or stretch */
    uint64_t value;        /* of a run; in a stretch, the next one's bit */
    const uint8_t *packed; /* NULL in a run */
} hybrid_t;

void unpack_hybrid(hybrid_t *hybrid, uint64_t *values, size_t count);

/* With a width of 1: a byte for each. Returns how many are 1. */
size_t unpack_flags(hybrid_t *hybrid, uint8_t *flags, size_t count);

typedef struct {
    parquet_input_t in;
    uint64_t miniblocks, miniblock_size;
    uint64_t total_left;
    uint64_t value, base;
    bool has_begun;
    const uint8_t *widths, *widths_end; /* of this block's further miniblocks */
    const uint8_t *packed;
    unsigned width;
    uint64_t left, bit; /* in this miniblock */
} delta_t;

delta_t unpack_delta_head(parquet_input_t in);
void unpack_deltas(delta_t *delta, uint64_t *values, size_t count);

#endif
