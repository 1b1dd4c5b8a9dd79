/* What lies where on disk: runs within a folder, and a run's event files. */
#ifndef TT_ANALYSIS_READ_FOLDER_H
#define TT_ANALYSIS_READ_FOLDER_H

#include "base/vector.h"
#include "shm/schema.h"

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

/* The number of events.csv, which comes after every events.K.csv. */
#define PART_CURRENT UINT64_MAX

typedef struct {
    uint64_t number;
    tt_format_t format;
    bool packed;
    uint64_t size;
} part_t;

typedef VECTOR(part_t) parts_t;
typedef VECTOR(char *) paths_t;

/* Whether a file's name is events[.K].{csv,jsonl,parquet}[.zst]. */
bool part_from_name(const char *name, part_t *part);

/* What follows such a name at the start of `name`; NULL if it has none. */
const char *part_from_prefix(const char *name, part_t *part);

/* Whether it is a part's name, or run.json. */
bool name_marks_a_run(const char *name);

/* To be freed. */
char *part_path(const char *folder, part_t part);

/* The fastest format to read first, then oldest first, then plain before packed. */
int part_compare(const void *a, const void *b);

/* In that order. */
parts_t folder_parts(const char *folder);

uint64_t parts_size(const parts_t *parts);

/* Appends the folder if it is a run's, and the runs below it, by name. False, with errno, if it cannot be read. */
bool folder_find_runs(const char *folder, paths_t *runs);

/* The same, with a sentence in `passed_over` for each place that may hold events and was left out. */
bool folder_search(const char *folder, paths_t *runs, paths_t *passed_over);
void paths_free(paths_t *paths);

/* Of a regular file of moderate size, with a NUL after it; to be freed. NULL with *problem NULL if there is none. */
char *read_whole_file(const char *path, size_t *size, const char **problem);

/* Parses a run.json. NULL with *problem NULL if there is no such file. */
cJSON *folder_read_info(const char *path, const char **problem);

#endif
