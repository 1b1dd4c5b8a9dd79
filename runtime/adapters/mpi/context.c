#include "runtime/adapters/mpi/context.h"

#include <stdlib.h>
#include <string.h>

enum { WORLD_ID = 1, ID_BITS = 53 };

static struct registry registries[CONTEXT_KINDS];
static struct context *world;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ hash >> 31) * UINT64_C(0xbf58476d1ce4e5b9) + value + 1;
    hash = (hash ^ hash >> 29) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 32;
}

static uint64_t id_of(uint64_t hash)
{
    const uint64_t id = hash >> (64 - ID_BITS);
    return id > WORLD_ID ? id : id + 2;
}

uint64_t context_id_from(const struct turn *turn)
{
    return id_of(mix(turn->id, turn->number));
}

/* An id for what has no parent to count on: the members of `key` all come here equally often. 0 for want of memory. */
static uint64_t next_id_for(uint64_t key)
{
    static struct registry tallies;
    struct tally {
        struct entry entry;
        _Atomic uint64_t count;
    } *tally = registry_find(&tallies, key, KEEP);
    if (!tally && (!(tally = calloc(1, sizeof *tally)) || !registry_add(&tallies, &tally->entry, key))) {
        free(tally);
        return 0;
    }
    return id_of(mix(key, tally->count++));
}

static struct context *context_new(int listed_peers)
{
    struct context *const context = calloc(1, sizeof *context + (size_t)listed_peers * sizeof(int));
    if (context)
        atomic_init(&context->holders, 1);
    return context;
}

struct context *context_hold(struct context *context)
{
    context->holders++;
    return context;
}

void context_release(struct context *context)
{
    if (context && --context->holders == 0)
        free(context);
}

static void enter(context_kind_t kind, struct context *context, uint64_t id, handle_t handle)
{
    if (!context)
        return;
    context->id = id;
    if (!id || !registry_add(&registries[kind], &context->entry, handle))
        free(context);
}

struct context *context_find(context_kind_t kind, handle_t handle)
{
    const handle_t key = kind == OPEN_FILE ? handle : handle_of(handle);
    return kind == COMMUNICATOR && key == abi.world ? world : registry_find(&registries[kind], key, KEEP);
}

void context_forget(context_kind_t kind, const void *handle)
{
    context_release(registry_find(&registries[kind], context_handle_at(kind, handle), TAKE));
}

static bool translate(handle_t group, int size, int *world_ranks)
{
    int *const ranks = malloc((size_t)size * sizeof *ranks);
    handle_t everyone = 0;
    bool is_known = ranks && mpi.Comm_group(abi.world, &everyone) == SUCCESS;
    if (is_known) {
        for (int rank = 0; rank < size; rank++)
            ranks[rank] = rank;
        is_known = mpi.Group_translate_ranks(group, size, ranks, everyone, world_ranks) == SUCCESS;
        mpi.Group_free(&everyone);
    }
    free(ranks);
    for (int rank = 0; is_known && rank < size; rank++)
        is_known = world_ranks[rank] >= 0;
    return is_known;
}

/* With the group as its peers, and their hash added to `*hash`. NULL if one of them is outside the world. */
static struct context *context_of_group(handle_t group, uint64_t *hash)
{
    int size = 0;
    struct context *const context =
        world && mpi.Group_size(group, &size) == SUCCESS && size > 0 ? context_new(size) : NULL;
    if (!context || !translate(group, size, context->world_ranks)) {
        free(context);
        return NULL;
    }
    uint64_t own_hash = 0;
    for (int rank = 0; rank < size; rank++)
        own_hash = mix(own_hash, (uint64_t)context->world_ranks[rank]);
    *hash += own_hash;
    context->members = context->peers = size;
    return context;
}

static struct context *context_of_side(int (*get_group)(handle_t, handle_t *), handle_t comm, uint64_t *hash)
{
    handle_t group = 0;
    if (get_group(comm, &group) != SUCCESS)
        return NULL;
    struct context *const context = context_of_group(group, hash);
    mpi.Group_free(&group);
    return context;
}

static struct context *context_of_communicator(handle_t comm, uint64_t *hash)
{
    int is_inter;
    if (!is_usable(comm, abi.no_comm) || mpi.Comm_test_inter(comm, &is_inter) != SUCCESS)
        return NULL;
    struct context *const local = context_of_side(mpi.Comm_group, comm, hash);
    if (!local)
        return NULL;
    if (!is_inter) {
        mpi.Comm_rank(comm, &local->rank);
        return local;
    }
    struct context *const remote = context_of_side(mpi.Comm_remote_group, comm, hash);
    if (remote) {
        remote->members += local->members;
        remote->rank = UNDEFINED;
    }
    free(local);
    return remote;
}

static void add_orphan(handle_t comm)
{
    uint64_t hash = 0;
    struct context *const context = context_of_communicator(comm, &hash);
    if (context)
        enter(COMMUNICATOR, context, next_id_for(hash), comm);
}

void context_set_up(void)
{
    int size;
    if (mpi.Comm_size(abi.world, &size) != SUCCESS || size > ANY_PEER || !(world = context_new(0)))
        return;
    world->id = WORLD_ID;
    world->members = world->peers = size;
    world->is_in_world_order = true;
    mpi.Comm_rank(abi.world, &world->rank);
    add_orphan(abi.self);
}

struct turn context_next_turn(struct context *context)
{
    if (!context)
        return (struct turn){0};
    /* A program may not start two collectives on one context at once. */
    const uint64_t number = atomic_load_explicit(&context->collectives, memory_order_relaxed);
    atomic_store_explicit(&context->collectives, number + 1, memory_order_relaxed);
    return (struct turn){context->id, number, context->members};
}

struct turn context_turn_of_group(handle_t comm, handle_t group, int tag)
{
    const struct context *const parent = context_find(COMMUNICATOR, comm);
    uint64_t hash = 0;
    struct context *const members = parent && is_usable(group, abi.no_group) ? context_of_group(group, &hash) : NULL;
    if (!members)
        return (struct turn){0};
    const struct turn turn = {next_id_for(mix(mix(parent->id, hash), (uint64_t)tag)), 0, members->members};
    free(members);
    return turn;
}

void context_add_communicator(const struct turn *turn, const void *made)
{
    uint64_t hash = 0;
    struct context *const context = turn->id ? context_of_communicator(handle_at(made, 0), &hash) : NULL;
    enter(COMMUNICATOR, context, id_of(mix(context_id_from(turn), hash)), handle_at(made, 0));
}

void context_add_copy(const struct turn *turn, handle_t parent, const void *made)
{
    const struct context *const original = context_find(COMMUNICATOR, parent);
    const int listed = original && !original->is_in_world_order ? original->peers : 0;
    struct context *const copy = original ? context_new(listed) : NULL;
    if (!copy)
        return;
    copy->members = original->members;
    copy->rank = original->rank;
    copy->peers = original->peers;
    copy->is_in_world_order = original->is_in_world_order;
    memcpy(copy->world_ranks, original->world_ranks, (size_t)listed * sizeof(int));
    enter(COMMUNICATOR, copy, context_id_from(turn), handle_at(made, 0));
}

void context_add_bridge(const void *made)
{
    add_orphan(handle_at(made, 0));
}

void context_add_object(context_kind_t kind, const struct turn *turn, const void *made)
{
    struct context *const context = turn->id ? context_new(0) : NULL;
    if (context)
        context->members = turn->members;
    enter(kind, context, context_id_from(turn), context_handle_at(kind, made));
}
