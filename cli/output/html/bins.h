/* Numbered series of time, summed in bins of one width, which doubles whenever there would be too many. */
#ifndef TT_CLI_OUTPUT_HTML_BINS_H
#define TT_CLI_OUTPUT_HTML_BINS_H

#include "base/vector.h"

#include <stdint.h>

typedef struct {
    uint64_t first; /* the number of its first bin, from time 0 */
    VECTOR(uint64_t) ns;
} series_t;

/* All zeros is empty. */
typedef struct {
    VECTOR(series_t) series;
    size_t count;
    uint32_t shift; /* a bin is 2^shift ns wide */
} bins_t;

void bins_add(bins_t *bins, uint32_t number, uint64_t start, uint64_t end);
void bins_free(bins_t *bins);

#endif
