/* A descriptor that the program may close, and reuse, behind our back. Signal-safe, and no cancellation point. */
#ifndef TT_TRACE_DESCRIPTOR_H
#define TT_TRACE_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int fd;
    uint64_t device, inode;
} tt_descriptor_t;

#define TT_NO_DESCRIPTOR                                                                                               \
    {                                                                                                                  \
        .fd = -1                                                                                                       \
    }

/* Remembers which file `fd` is now. */
void tt_descriptor_watch(tt_descriptor_t *descriptor, int fd);

/* Takes a new descriptor, or -1, and moves it away from the numbers that programs expect to be theirs. False, with
 * errno, on failure. */
bool tt_descriptor_adopt(tt_descriptor_t *descriptor, int fd);

bool tt_descriptor_is_ours(const tt_descriptor_t *descriptor);

/* Closes it if it is still ours, and forgets it. */
void tt_descriptor_close(tt_descriptor_t *descriptor);

#endif
