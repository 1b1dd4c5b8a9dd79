/* What it takes to put a copy in the place of a run's file. */
#ifndef TT_CLI_COMPRESS_REPLACE_H
#define TT_CLI_COMPRESS_REPLACE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef enum {
    PACK_DONE,
    PACK_BUSY,   /* it is being written or packed, or has just been removed */
    PACK_FAILED, /* after a message; the file is as it was */
} pack_result_t;

typedef struct {
    uint64_t before, after;
} sizes_t;

/* Those that would end this process now. They are to wait while a temporary file exists. */
sigset_t ending_signals(void);
bool is_interrupted(const sigset_t *endings);

/* Whoever could read the file can read its copy, and it keeps its age, by which old output is removed. */
bool copy_attributes(int original, const struct stat *status, int copy);

bool sync_folder(const char *folder);

#endif
