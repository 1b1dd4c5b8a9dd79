/* Ranges of addresses, which may nest or overlap, and a search for those that hold an address. */
#ifndef TT_ANALYSIS_SYMBOLS_RANGES_H
#define TT_ANALYSIS_SYMBOLS_RANGES_H

#include "base/vector.h"

#include <stdint.h>

typedef struct {
    uint64_t start, end;
    uint64_t value;
    uint64_t reach; /* the greatest end so far, which stops a search */
} range_t;

typedef VECTOR(range_t) ranges_t;

/* Leaves out an empty range. */
void ranges_add(ranges_t *ranges, uint64_t start, uint64_t end, uint64_t value);

/* Between the last addition and the first search. */
void ranges_sort(ranges_t *ranges);

/* The ranges that hold `address`, latest start first; `previous` is NULL for the first. */
const range_t *ranges_next(const ranges_t *ranges, uint64_t address, const range_t *previous);

/* Of those, the one with the greatest value; or NULL. */
const range_t *ranges_find(const ranges_t *ranges, uint64_t address);

#endif
