/* The names that a JIT compiler writes for perf: lines of START SIZE NAME, in hexadecimal. */
#ifndef TT_ANALYSIS_SYMBOLS_PERF_MAP_H
#define TT_ANALYSIS_SYMBOLS_PERF_MAP_H

#include "analysis/symbols/ranges.h"

#include <stdbool.h>
#include <stdio.h>

/* Starts as zeros. */
typedef struct {
    VECTOR(char) names;
    ranges_t functions; /* a value is an offset into `names` */
} perf_map_t;

bool is_perf_map_path(const char *path);

/* Skips any line of another form. */
void perf_map_read(perf_map_t *map, FILE *file);
void perf_map_free(perf_map_t *map);

/* Where code has been replaced, the latest name. NULL if there is none. */
const char *perf_map_find(const perf_map_t *map, uint64_t address);

#endif
