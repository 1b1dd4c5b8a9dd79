/* Replaces one event file by its zstd copy. At every moment, and after any crash, one of the two is whole. */
#ifndef TT_CLI_COMPRESS_PACK_H
#define TT_CLI_COMPRESS_PACK_H

#include "cli/compress/replace.h"

/* On PACK_DONE, adds to `sizes`. */
pack_result_t pack_file(const char *path, int level, sizes_t *sizes);

#endif
