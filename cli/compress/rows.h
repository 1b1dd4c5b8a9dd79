/* Copying and comparing event files row by row, as they are stored: events of unknown types are kept too. */
#ifndef TT_CLI_COMPRESS_ROWS_H
#define TT_CLI_COMPRESS_ROWS_H

#include "analysis/read/catalog.h"

#include <signal.h>

typedef struct {
    catalog_t catalog; /* has the run's counters, and is quiet */
    size_t counters;
    sigset_t endings;
    char problem[2048];
} copier_t;

void copier_init(copier_t *copier, const cJSON *info);

/* Each returns false with `problem`, also if the file holds something that a table of events cannot. */
bool rows_copy(copier_t *copier, const char *path, int parquet_fd, int level);
bool rows_are_same(copier_t *copier, const char *path, const char *parquet_path);

#endif
