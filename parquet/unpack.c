#include "parquet/unpack.h"

#include "base/minmax.h"

#define MOST_IN_BLOCK (1u << 24)

static inline uint64_t word_at(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline uint64_t mask_of(unsigned width)
{
    return width ? UINT64_MAX >> (64 - width) : 0;
}

static inline uint64_t bits_at(const uint8_t *packed, uint64_t bit, unsigned width)
{
    uint64_t word = word_at(packed + bit / 8) >> bit % 8;
    if (width > 56 && bit % 8)
        word |= (uint64_t)packed[bit / 8 + 8] << (64 - bit % 8);
    return word & mask_of(width);
}

/* Returns how many of `wanted` the current run or stretch has, after starting the next if need be. */
static size_t hybrid_has(hybrid_t *hybrid, size_t wanted)
{
    parquet_input_t *const in = &hybrid->in;
    while (!hybrid->left && !in->is_bad) {
        const uint64_t head = parquet_take_varint(in), count = head >> 1 & UINT32_MAX;
        /* Some writers leave out the padding of the last eight. */
        const uint64_t size =
            head & 1 ? min_u64(count * hybrid->width, (uint64_t)(in->end - in->at)) : (hybrid->width + 7) / 8;
        const uint8_t *const bytes = parquet_take(in, size);
        hybrid->packed = head & 1 ? bytes : NULL;
        hybrid->value = head & 1 || !bytes ? 0 : word_at(bytes) & mask_of(hybrid->width);
        hybrid->left = !(head & 1) ? count : hybrid->width ? size * 8 / hybrid->width : count * 8;
    }
    const size_t count = in->is_bad ? 0 : min_u64(hybrid->left, wanted);
    hybrid->left -= count;
    return count;
}

void unpack_hybrid(hybrid_t *hybrid, uint64_t *restrict values, size_t count)
{
    for (size_t some; count && (some = hybrid_has(hybrid, count)); values += some, count -= some) {
        const uint8_t *const packed = hybrid->packed;
        const uint64_t value = hybrid->value, width = hybrid->width, mask = mask_of(hybrid->width);
        if (!packed) {
            for (size_t i = 0; i < some; i++)
                values[i] = value;
        } else if (width == 8) {
            for (size_t i = 0; i < some; i++)
                values[i] = packed[value / 8 + i];
        } else {
            for (size_t i = 0, bit = value; i < some; i++, bit += width)
                values[i] = word_at(packed + bit / 8) >> bit % 8 & mask;
        }
        hybrid->value += packed ? some * width : 0;
    }
    memset(values, 0, count * sizeof *values);
}

size_t unpack_flags(hybrid_t *hybrid, uint8_t *flags, size_t count)
{
    const uint64_t lows = UINT64_C(0x0101010101010101);
    size_t ones = 0;
    for (size_t some; count && (some = hybrid_has(hybrid, count)); flags += some, count -= some) {
        if (!hybrid->packed) {
            memset(flags, (int)hybrid->value, some);
            ones += some * hybrid->value;
            continue;
        }
        size_t i = 0;
        for (; i + 8 <= some; i += 8) {
            const uint64_t picked = bits_at(hybrid->packed, hybrid->value + i, 8) * lows & UINT64_C(0x8040201008040201);
            const uint64_t spread = (picked + 127 * lows) >> 7 & lows;
            memcpy(flags + i, &spread, sizeof spread);
            ones += spread * lows >> 56;
        }
        for (; i < some; i++)
            ones += flags[i] = (uint8_t)bits_at(hybrid->packed, hybrid->value + i, 1);
        hybrid->value += some;
    }
    memset(flags, 0, count);
    return ones;
}

delta_t unpack_delta_head(parquet_input_t in)
{
    const uint64_t block = parquet_take_varint(&in);
    delta_t delta = {.miniblocks = parquet_take_varint(&in)};
    delta.total_left = parquet_take_varint(&in);
    delta.value = parquet_take_zigzag(&in);
    delta.miniblock_size = delta.miniblocks ? block / delta.miniblocks : 0;
    in.is_bad |= !delta.miniblock_size || delta.miniblock_size % 8 || block > MOST_IN_BLOCK;
    delta.in = in;
    return delta;
}

static void start_miniblock(delta_t *delta)
{
    parquet_input_t *const in = &delta->in;
    if (delta->widths == delta->widths_end) {
        delta->base = parquet_take_zigzag(in);
        delta->widths = parquet_take(in, delta->miniblocks);
        delta->widths_end = in->at;
    }
    if (!delta->widths)
        return;
    delta->width = *delta->widths++;
    delta->left = min_u64(delta->miniblock_size, delta->total_left);
    delta->bit = 0;
    in->is_bad |= delta->width > 64;
    delta->packed = parquet_take(in, (delta->left * delta->width + 7) / 8);
}

void unpack_deltas(delta_t *delta, uint64_t *restrict values, size_t count)
{
    delta->in.is_bad |= count > delta->total_left;
    if (count && !delta->has_begun && !delta->in.is_bad) {
        *values++ = delta->value;
        count--;
        delta->total_left--;
        delta->has_begun = true;
    }
    while (count && !delta->in.is_bad) {
        if (!delta->left) {
            start_miniblock(delta);
            continue;
        }
        const size_t some = min_u64(delta->left, count);
        const unsigned width = delta->width;
        const uint64_t base = delta->base, bit = delta->bit, mask = mask_of(width);
        const uint8_t *const packed = delta->packed;
        uint64_t value = delta->value;
        if (width % 8 == 0)
            for (size_t i = 0, at = bit / 8; i < some; i++, at += width / 8)
                values[i] = value += base + (word_at(packed + at) & mask);
        else
            for (size_t i = 0; i < some; i++)
                values[i] = value += base + bits_at(packed, bit + i * width, width);
        delta->value = value;
        delta->bit += some * width;
        delta->left -= some;
        delta->total_left -= some;
        values += some;
        count -= some;
    }
    memset(values, 0, count * sizeof *values);
}
