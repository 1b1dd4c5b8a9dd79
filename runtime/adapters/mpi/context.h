/* Communicators, windows and files, with ids on which their members agree without a word.
 *
 * Each is made by a collective, and every member counts a parent's collectives alike. So the id is a hash of the
 * parent's id, that collective's number and, since one call can make several, the members. Whatever comes of a spawn or
 * a connection has no context, and no events.
 */
#ifndef TT_ADAPTERS_MPI_CONTEXT_H
#define TT_ADAPTERS_MPI_CONTEXT_H

#include "runtime/adapters/mpi/library.h"
#include "runtime/adapters/mpi/registry.h"

/* In an event's unit, which is tag * PEER_LIMIT + peer. */
enum { PEER_LIMIT = 1000000, ANY_PEER = PEER_LIMIT - 1 };

typedef enum { COMMUNICATOR, WINDOW, OPEN_FILE, CONTEXT_KINDS } context_kind_t;

struct context {
    struct entry entry;
    _Atomic uint32_t holders;
    uint64_t id;
    _Atomic uint64_t collectives;
    int members; /* of both groups */
    int rank;    /* UNDEFINED in an intercommunicator */
    int peers;
    bool is_in_world_order;
    int world_ranks[]; /* of the peers, unless they are in world order */
};

/* One collective. All zeros where there is no context. */
struct turn {
    uint64_t id, number;
    int members;
};

#pragma GCC visibility push(hidden)

/* After MPI_Init. */
void context_set_up(void);

/* NULL if it is unknown. It lasts until the program frees the handle, or the last holder lets go. */
struct context *context_find(context_kind_t kind, handle_t handle);
struct context *context_hold(struct context *context);
void context_release(struct context *context);

/* Before the library frees `*handle`. */
void context_forget(context_kind_t kind, const void *handle);

/* -1 unless `peer` is one. */
static inline int context_world_rank(const struct context *context, int peer)
{
    return peer < 0 || peer >= context->peers ? -1 : context->is_in_world_order ? peer : context->world_ranks[peer];
}

struct turn context_next_turn(struct context *context);

/* For a collective in which only `group` takes part. */
struct turn context_turn_of_group(handle_t comm, handle_t group, int tag);

/* The id of what that collective makes. */
uint64_t context_id_from(const struct turn *turn);

/* After the call that gave `*made`. A copy's handle is not used, so it need not be ready. */
void context_add_communicator(const struct turn *turn, const void *made);
void context_add_copy(const struct turn *turn, handle_t parent, const void *made);
void context_add_bridge(const void *made);
void context_add_object(context_kind_t kind, const struct turn *turn, const void *made);

/* A file's handle is a pointer in either library. */
static inline handle_t context_handle_at(context_kind_t kind, const void *handle)
{
    return !handle ? 0 : kind == OPEN_FILE ? *(const handle_t *)handle : handle_at(handle, 0);
}

#pragma GCC visibility pop

#endif
