/* A window onto a file or stream, unpacked if it is zstd. */
#ifndef TT_ANALYSIS_READ_BYTES_H
#define TT_ANALYSIS_READ_BYTES_H

#include "analysis/read/descriptor.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <zstd.h>

/* This many zero bytes follow `end`, so that a parser stops there by itself and may load whole words. */
#define BYTES_PADDING 32

typedef struct {
    const char *at, *end; /* what is not yet parsed; the parser advances `at` */
    uint64_t taken;       /* from the descriptor so far */
    bool cut;             /* the compressed data ended early */
    const char *problem;  /* after BYTES_FAILED */

    int fd;         /* -1 once a file has been read to its end, and while it has a `path` */
    uint64_t limit; /* a file's size when it was opened, since it may grow faster than we read */
    bool stream, sniffed, is_packed;
    char *buffer;
    size_t capacity, chunk;
    ZSTD_DCtx *zstd; /* NULL once all has been unpacked */
    ZSTD_inBuffer packed;
    bool zstd_has_output;
    char *path; /* of a file that is opened for each read, until its end */
    file_identity_t identity;
} bytes_t;

typedef enum { BYTES_MORE, BYTES_WAITING, BYTES_END, BYTES_FAILED } bytes_status_t;

bool fd_is_stream(int fd);

/* Takes over the descriptor. As many as `peers` may be open at once, and share the memory. */
void bytes_open(bytes_t *bytes, int fd, size_t peers);
void bytes_close(bytes_t *bytes);

/* Before the first read: gives the descriptor back if those are scarce, since the file can be found at `path`. */
void bytes_spare_descriptor(bytes_t *bytes, const char *path);

/* As pread(), for a file that is not read through the window. `bytes` is a bytes_t. */
ssize_t bytes_read_at(void *bytes, void *into, size_t size, uint64_t offset);

/* Extends the window, which may move. A silent stream gives BYTES_WAITING after `wait_ms`, unless that is negative. */
bytes_status_t bytes_fill(bytes_t *bytes, int wait_ms);

#endif
