#include "parquet/pack.h"

#define MINIBLOCK 32u
#define MINIBLOCKS (DELTA_BLOCK / MINIBLOCK)

void pack_run(parquet_bytes_t *out, uint16_t value, unsigned width, size_t count)
{
    parquet_append_varint(out, count << 1);
    parquet_append(out, &value, (width + 7) / 8);
}

void pack_bits(parquet_bytes_t *out, const uint8_t *flags, unsigned bit, size_t count)
{
    const size_t bytes = (count + 7) / 8;
    uint8_t *const to = parquet_room(out, bytes);
    for (size_t i = 0; i < bytes; i++) {
        uint64_t word;
        memcpy(&word, flags + 8 * i, sizeof word);
        to[i] = (uint8_t)((word >> bit & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56);
    }
    out->count += bytes;
}

static inline void pack_within_bytes(uint8_t *restrict to, const uint16_t *restrict indices, size_t bytes,
                                     unsigned width)
{
    for (size_t i = 0; i < bytes; i++) {
        unsigned byte = 0;
        for (unsigned k = 0; k < 8 / width; k++)
            byte |= (unsigned)indices[i * (8 / width) + k] << k * width;
        to[i] = (uint8_t)byte;
    }
}

void pack_indices(parquet_bytes_t *out, const uint16_t *indices, size_t count, size_t entries)
{
    const uint8_t width = entries <= 2 ? 1 : entries <= 4 ? 2 : entries <= 16 ? 4 : entries <= 256 ? 8 : 16;
    parquet_append(out, &width, 1);
    if (entries == 1) {
        pack_run(out, 0, width, count);
        return;
    }
    const size_t groups = (count + 7) / 8, bytes = groups * width;
    parquet_append_varint(out, groups << 1 | 1);
    uint8_t *const to = parquet_room(out, bytes);
    if (width == 1)
        pack_within_bytes(to, indices, bytes, 1);
    else if (width == 2)
        pack_within_bytes(to, indices, bytes, 2);
    else if (width == 4)
        pack_within_bytes(to, indices, bytes, 4);
    else if (width == 8)
        pack_within_bytes(to, indices, bytes, 8);
    else
        memcpy(to, indices, bytes);
    out->count += bytes;
}

void pack_delta_head(parquet_bytes_t *out, size_t count, uint64_t first)
{
    parquet_append_varint(out, DELTA_BLOCK);
    parquet_append_varint(out, MINIBLOCKS);
    parquet_append_varint(out, count);
    parquet_append_varint(out, parquet_zigzag((int64_t)first));
}

static unsigned bytes_of(uint64_t bits)
{
    return bits ? (unsigned)(71 - __builtin_clzll(bits)) / 8 : 0;
}

/* The format allows any base from which the differences count up. The least of them would differ from block to block,
 * and so would every byte. */
static uint64_t negative_base(const uint64_t *deltas)
{
    uint64_t magnitudes = 0;
    for (size_t i = 0; i < DELTA_BLOCK; i++)
        magnitudes |= deltas[i] ^ deltas[i] << 1;
    return -(UINT64_C(1) << (8 * bytes_of(magnitudes | 1) - 1));
}

static inline uint8_t *pack_miniblock(uint8_t *restrict to, const uint64_t *restrict deltas, unsigned bytes)
{
    if (bytes == 1) {
        for (size_t i = 0; i < MINIBLOCK; i++)
            to[i] = (uint8_t)deltas[i];
    } else if (bytes == 2) {
        uint16_t narrow[MINIBLOCK];
        for (size_t i = 0; i < MINIBLOCK; i++)
            narrow[i] = (uint16_t)deltas[i];
        memcpy(to, narrow, sizeof narrow);
    } else if (bytes) {
#pragma GCC unroll 8
        for (size_t i = 0; i < MINIBLOCK; i++)
            memcpy(to + i * bytes, &deltas[i], sizeof *deltas);
    }
    return to + MINIBLOCK * bytes;
}

bool pack_delta_block(parquet_bytes_t *out, const uint64_t *values, size_t count, bool is_32_bit)
{
    uint64_t deltas[DELTA_BLOCK], any = 0, all = UINT64_MAX;
#pragma GCC unroll 8
    for (size_t i = 0; i < DELTA_BLOCK; i++) {
        any |= deltas[i] = values[i + 1] - values[i];
        all &= deltas[i];
    }
    const bool rises = count == DELTA_BLOCK && any >> 56 == 0;
    if (is_32_bit || count < DELTA_BLOCK) {
        any = 0, all = UINT64_MAX;
        for (size_t i = 0; i < DELTA_BLOCK; i++) {
            any |= deltas[i] = i >= count ? deltas[0] : is_32_bit ? (uint64_t)(int32_t)deltas[i] : deltas[i];
            all &= deltas[i];
        }
    }
    const uint64_t base = any == all ? any : any >> 63 ? negative_base(deltas) : 0;
    parquet_append_varint(out, parquet_zigzag((int64_t)base));
    uint8_t *const widths = parquet_room(out, MINIBLOCKS + sizeof deltas), *to = widths + MINIBLOCKS;
    memset(widths, 0, MINIBLOCKS);
    for (size_t first = 0; any != all && first < count; first += MINIBLOCK) {
        uint64_t bits = 0;
        for (size_t i = 0; i < MINIBLOCK; i++)
            bits |= deltas[first + i] -= base;
        widths[first / MINIBLOCK] = (uint8_t)(8 * bytes_of(bits));
        to = pack_miniblock(to, deltas + first, bytes_of(bits));
    }
    out->count = (size_t)(to - out->items);
    return rises;
}
