/* What a call does with other ranks, and the events that say so. A wrapper describes the operation, records its start
 * before the library's call, and its end after the call that completes it. Arguments that the library is going to
 * refuse describe nothing. */
#ifndef TT_ADAPTERS_MPI_OPERATION_H
#define TT_ADAPTERS_MPI_OPERATION_H

#include "runtime/adapters/mpi/bytes.h"
#include "runtime/adapters/mpi/context.h"
#include "runtime/adapters/mpi/neighbors.h"

typedef enum { NO_PART, ALL, ROOT, LEAF, GIVER, PARTS } part_t;

/* Starts as zeros. */
struct operation {
    struct turn turn; /* a message has only the id */
    part_t part;
    bool sends, receives, only_probes, is_exchange;
    uint64_t sent_unit, sent_bytes, posted_unit;
    struct context *senders; /* held, for a receive from any source */
    struct neighbors *neighbors;
};

#pragma GCC visibility push(hidden)

/* After MPI_Init. */
void operation_set_up(void);

void operation_send(struct operation *operation, int64_t count, handle_t type, int peer, int tag, handle_t comm);
void operation_receive(struct operation *operation, int peer, int tag, handle_t comm);
void operation_probe(struct operation *operation, int peer, int tag, handle_t comm);
void operation_collective(struct operation *operation, context_kind_t kind, handle_t handle);
void operation_among_group(struct operation *operation, handle_t comm, handle_t group, int tag);
void operation_rooted(struct operation *operation, handle_t comm, int root, part_t at_root, part_t elsewhere);
void operation_neighbors(struct operation *operation, handle_t comm, const struct shares *out, const struct shares *in);

void operation_start(const struct operation *operation, bool is_blocking);

/* `status` is NULL if nothing was received. */
void operation_end(const struct operation *operation, bool was_blocking, const void *status);

void operation_release(struct operation *operation);

/* Ends and releases that of a blocking call, which returned `result`. */
void operation_return(struct operation *operation, int result, const void *status);

/* All the events of a poll that has just matched a message. */
void operation_match(int peer, int tag, handle_t comm, const void *status);

#pragma GCC visibility pop

#endif
