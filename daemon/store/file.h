/* Appending to one event file. The page cache costs more than encoding does, so the whole blocks of a large batch go
 * around it. The odd bytes before and after go through it, one write at a time and in order, so that a reader never
 * sees a hole or padding. */
#ifndef TT_DAEMON_FILE_H
#define TT_DAEMON_FILE_H

#include "daemon/io/io.h"

/* Data must lie at an address that is congruent to its offset in the file, modulo this. */
#define FILE_BLOCK 4096u

/* The room that a file of that size takes. */
static inline uint64_t file_blocks_of(uint64_t bytes)
{
    return (bytes + FILE_BLOCK - 1) / FILE_BLOCK * FILE_BLOCK;
}

/* What all files share. */
typedef struct {
    io_t *io;
    uint64_t cached_until_ns; /* direct writes proved slow */
    uint64_t slow_streak, best_direct;
    int lock_tries;
} disk_t;

typedef struct {
    disk_t *disk;
    int fd, direct_fd; /* -1 while closed; the second also where there is no direct I/O */
    bool can_skip_cache;
    bool is_cached; /* set by the owner, whose data then may lie anywhere */
    io_op_t op;
    const char *data;
    uint64_t offset, left;
    uint64_t started_ns;
    uint64_t verified_size;
    void (*done)(void *owner, int error);
    void *owner;
} file_t;

void file_init(file_t *file, disk_t *disk, void (*done)(void *owner, int error), void *owner);

/* Opens or creates it, and cuts it back to `size` once no predecessor's write can be under way. Returns 0 or an
 * errno value; ENODATA if it is shorter than that. */
int file_open(file_t *file, int folder, const char *name, uint64_t size);
void file_close(file_t *file);

/* Whether `name` is still this file, with the `size` bytes that were written. Only while no write is under way. */
bool file_is_in_place(file_t *file, int folder, const char *name, uint64_t size);

void file_append(file_t *file, const char *data, uint64_t length, uint64_t offset);

/* Whether the bulk of a write cannot start until the loop, which last ran at `loop_ns`, runs again. */
bool file_awaits_loop(const file_t *file, uint64_t loop_ns);

#endif
