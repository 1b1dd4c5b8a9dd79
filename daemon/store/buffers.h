/* Memory for batches of lines. A run holds some only while it has lines that are not yet written. */
#ifndef TT_DAEMON_BUFFERS_H
#define TT_DAEMON_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    BUFFER_SMALL,
    BUFFER_LARGE_IF_FREE, /* there are only so many */
    BUFFER_LARGE,
} buffer_wish_t;

typedef struct {
    char *memory; /* page-aligned; NULL for none */
    size_t size;
} buffer_t;

typedef struct {
    struct spare *spares;
    size_t in_use, spare_count, fewest_spares;
} pool_t;

/* It starts as zeros. */
typedef struct {
    pool_t small, large;
} buffers_t;

buffer_t buffer_take(buffers_t *buffers, buffer_wish_t wish);
void buffer_give_back(buffers_t *buffers, buffer_t *buffer);

/* Returns to the system what has not been needed since the last call. */
void buffers_trim(buffers_t *buffers);

#endif
