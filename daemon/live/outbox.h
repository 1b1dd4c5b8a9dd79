/* What waits to be sent on a connection. Memory is taken as it grows and returned as it drains. */
#ifndef TT_DAEMON_OUTBOX_H
#define TT_DAEMON_OUTBOX_H

#include "daemon/io/io.h"

typedef struct page page_t;

/* What all outboxes share. */
typedef struct {
    io_t *io;
    uint64_t queued;
    page_t *spare; /* saves a steady stream from allocating */
} outboxes_t;

typedef struct {
    outboxes_t *all;
    int fd;
    io_op_t op;
    page_t *first, *last;
    uint64_t queued;
    bool broken; /* the other end has gone */
} outbox_t;

void outbox_init(outbox_t *outbox, outboxes_t *all, int fd);

/* Only once no send is pending. */
void outbox_free(outbox_t *outbox);

/* Room for up to `most` bytes; outbox_filled() then says where they end. */
char *outbox_reserve(outbox_t *outbox, size_t most);
void outbox_filled(outbox_t *outbox, const char *end);

void outbox_put_line(outbox_t *outbox, const char *text);

/* Starts sending, and goes on by itself until nothing is left. */
void outbox_send(outbox_t *outbox);

#endif
