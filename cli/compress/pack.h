/* Replaces one event file by its zstd copy. At every moment, and after any crash, one of the two is whole. */
#ifndef TT_CLI_COMPRESS_PACK_H
#define TT_CLI_COMPRESS_PACK_H

#include <stdint.h>

typedef enum {
    PACK_DONE,
    PACK_BUSY,   /* it is being written or packed, or has just been removed */
    PACK_FAILED, /* after a message; the file is as it was */
} pack_result_t;

typedef struct {
    uint64_t before, after;
} sizes_t;

/* On PACK_DONE, adds to `sizes`. */
pack_result_t pack_file(const char *path, int level, sizes_t *sizes);

#endif
