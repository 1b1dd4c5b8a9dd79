/* Working out a run's totals from what its files hold. */
#ifndef TT_DAEMON_RECOUNT_H
#define TT_DAEMON_RECOUNT_H

#include "daemon/source/checkpoint.h"
#include "parquet/file.h"

typedef struct {
    filed_t filed;
    uint64_t last_ts;
} recount_t;

/* `name` and `arg` matter only for `lost` and `run_end`. */
void recount_event(recount_t *count, uint32_t type, uint64_t ts, const char *name, size_t name_length, uint64_t arg);

/* False if the row group is damaged, or is none of ours. */
bool recount_group(recount_t *count, parquet_file_t *file, size_t group);

#endif
