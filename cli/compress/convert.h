/* Replaces an ended run's event files by Parquet. Each is removed only when every part has a Parquet copy that was read
 * back and found equal, so the run is whole at every moment, and another call finishes what a killed one began. */
#ifndef TT_CLI_COMPRESS_CONVERT_H
#define TT_CLI_COMPRESS_CONVERT_H

#include "cli/compress/replace.h"

#include <cjson/cJSON.h>

/* On PACK_DONE, adds to `files` and `sizes` those that it has replaced. */
pack_result_t convert_run(const char *run, const cJSON *info, int level, size_t *files, sizes_t *sizes);

#endif
