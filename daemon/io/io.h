/* The collector's one loop of I/O, on io_uring or on ordinary calls. Each operation ends in exactly one call of its
 * `done`, from io_wait(), with what the system call would return, or -errno. */
#ifndef TT_DAEMON_IO_H
#define TT_DAEMON_IO_H

#include "daemon/config/options.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct io io_t;

typedef enum { IO_READABLE, IO_ACCEPT, IO_SEND, IO_WRITE } io_kind_t;

typedef struct {
    io_kind_t kind;
    int fd; /* a blocking one: the loop itself never waits on it */
    const void *data;
    uint32_t length;
    int write_flags; /* as for pwritev2 */
    uint64_t offset;
} io_request_t;

/* Stays where it is, as does its data, while `pending`. */
typedef struct io_op {
    io_t *io;
    void (*done)(void *owner, int result);
    void *owner;
    io_request_t request;
    bool pending, cancelled;
    struct io_op *next;
} io_op_t;

typedef struct {
    const char *name;
    void (*submit)(io_op_t *op);
    void (*cancel)(io_op_t *op);
    void (*wait)(io_t *io, uint64_t timeout_ns);
} io_backend_t;

struct io {
    const io_backend_t *backend;
    const char *fallback_reason; /* NULL unless io_uring was wanted and refused */
    struct io_uring *ring;
    io_op_t *queued; /* for ordinary calls */
};

/* False, with errno, where the kernel refuses io_uring or is too old. */
bool io_use_uring(io_t *io);
void io_use_plain(io_t *io);
void io_complete(io_op_t *op, int result);

void io_init(io_t *io, io_choice_t choice);

void io_submit(io_op_t *op, io_request_t request);

/* Hastens `done`, which may still report success. */
void io_cancel(io_op_t *op);

/* Returns once something has completed, or the time is up. */
void io_wait(io_t *io, uint64_t timeout_ns);

#endif
