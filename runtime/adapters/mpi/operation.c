#include "runtime/adapters/mpi/operation.h"

#include <stdlib.h>
#include <ticktrail/trace.h>

#define WILD_TAG (UINT64_C(1) << 31)
#define NEIGHBOR_TAG (WILD_TAG + 1)

static struct {
    tt_name_t start, send, probe, cancelled, neighbor;
    tt_name_t parts[PARTS], started_parts[PARTS];
} names;

void operation_set_up(void)
{
    static const char *const parts[PARTS][2] = {[ALL] = {"all", "all.start"},
                                                [ROOT] = {"root", "root.start"},
                                                [LEAF] = {"leaf", "leaf.start"},
                                                [GIVER] = {"giver", "giver.start"}};
    for (part_t part = ALL; part < PARTS; part++) {
        names.parts[part] = tt_name(parts[part][0]);
        names.started_parts[part] = tt_name(parts[part][1]);
    }
    names.start = tt_name("start");
    names.send = tt_name("send");
    names.probe = tt_name("probe");
    names.cancelled = tt_name("cancelled");
    names.neighbor = tt_name("neighbor");
}

static uint64_t unit_of(uint64_t tag, int world_rank)
{
    return tag * PEER_LIMIT + (uint64_t)world_rank;
}

void operation_send(struct operation *operation, int64_t count, handle_t type, int peer, int tag, handle_t comm)
{
    operation->sent_bytes = bytes_with(peer, count, type);
    const struct context *const context = context_find(COMMUNICATOR, comm);
    const int destination = context ? context_world_rank(context, peer) : -1;
    if (destination < 0 || tag < 0 || count < 0 || !is_usable(type, abi.no_type))
        return;
    operation->turn.id = context->id;
    operation->sends = true;
    operation->sent_unit = unit_of((uint64_t)tag, destination);
}

void operation_receive(struct operation *operation, int peer, int tag, handle_t comm)
{
    struct context *const context = context_find(COMMUNICATOR, comm);
    const int source = !context ? -1 : peer == abi.any_source ? ANY_PEER : context_world_rank(context, peer);
    if (source < 0 || tag < ANY_TAG)
        return;
    operation->turn.id = context->id;
    operation->receives = true;
    operation->posted_unit = unit_of(tag == ANY_TAG ? WILD_TAG : (uint64_t)tag, source);
    if (source == ANY_PEER)
        operation->senders = context_hold(context);
}

void operation_probe(struct operation *operation, int peer, int tag, handle_t comm)
{
    operation_receive(operation, peer, tag, comm);
    operation->only_probes = true;
}

static void take_part(struct operation *operation, struct turn turn, part_t part)
{
    operation->turn = turn;
    operation->part = turn.id ? part : NO_PART;
}

void operation_collective(struct operation *operation, context_kind_t kind, handle_t handle)
{
    take_part(operation, context_next_turn(context_find(kind, handle)), ALL);
}

void operation_among_group(struct operation *operation, handle_t comm, handle_t group, int tag)
{
    take_part(operation, context_turn_of_group(comm, group, tag), ALL);
}

void operation_rooted(struct operation *operation, handle_t comm, int root, part_t at_root, part_t elsewhere)
{
    struct context *const context = context_find(COMMUNICATOR, comm);
    if (!context)
        return;
    const bool is_root = root == abi.root || root == context->rank;
    take_part(operation, context_next_turn(context), root == abi.no_process ? GIVER : is_root ? at_root : elsewhere);
}

void operation_neighbors(struct operation *operation, handle_t comm, const struct shares *out, const struct shares *in)
{
    const struct context *const context = context_find(COMMUNICATOR, comm);
    struct neighbors *const neighbors = context ? neighbors_of(comm, context, out, in) : NULL;
    if (!neighbors)
        return;
    operation->turn.id = context->id;
    operation->neighbors = neighbors;
    for (int i = 0; i < neighbors->destinations; i++)
        operation->sent_bytes += neighbors->edges[i].bytes;
}

static void record_edges(tt_event_type_t type, uint64_t id, const struct edge *edges, int count)
{
    for (int i = 0; i < count; i++)
        tt_event(type, id, unit_of(NEIGHBOR_TAG, edges[i].world_rank), names.neighbor, NULL, edges[i].bytes);
}

void operation_start(const struct operation *operation, bool is_blocking)
{
    const struct turn *const turn = &operation->turn;
    if (operation->sends)
        tt_event(TT_SEND, turn->id, operation->sent_unit, is_blocking ? 0 : names.start, NULL, operation->sent_bytes);
    if (operation->receives && !operation->only_probes)
        tt_event(TT_POST, turn->id, operation->posted_unit, 0, NULL, 0);
    if (operation->part)
        tt_event(TT_COLLECTIVE, turn->id, turn->number,
                 (is_blocking ? names.parts : names.started_parts)[operation->part], NULL, (uint64_t)turn->members);
    if (operation->neighbors)
        record_edges(TT_SEND, turn->id, operation->neighbors->edges, operation->neighbors->destinations);
}

/* MPICH 4.0 leaves the status of MPI_Isendrecv empty. */
static bool is_blank(const struct operation *operation, bool was_blocking, struct arrival arrival)
{
    return operation->is_exchange && !was_blocking && is_mpich() && !arrival.source && !arrival.tag && !arrival.bytes;
}

static void record_arrival(const struct operation *operation, bool was_blocking, const void *status)
{
    const struct arrival arrival = status ? arrival_of(status) : (struct arrival){.is_cancelled = true};
    const uint64_t id = operation->turn.id, asked = operation->posted_unit;
    if (arrival.is_cancelled) {
        if (!operation->only_probes)
            tt_event(TT_RECEIVE, id, asked, names.cancelled, NULL, 0);
        return;
    }
    if (is_blank(operation, was_blocking, arrival)) {
        if (!operation->senders && asked / PEER_LIMIT != WILD_TAG)
            tt_event(TT_RECEIVE, id, asked, 0, NULL, 0);
        return;
    }
    const int source =
        operation->senders ? context_world_rank(operation->senders, arrival.source) : (int)(asked % PEER_LIMIT);
    if (source >= 0 && arrival.tag >= 0)
        tt_event(TT_RECEIVE, id, unit_of((uint64_t)arrival.tag, source), operation->only_probes ? names.probe : 0, NULL,
                 arrival.bytes);
}

void operation_end(const struct operation *operation, bool was_blocking, const void *status)
{
    const struct turn *const turn = &operation->turn;
    const struct neighbors *const neighbors = operation->neighbors;
    if (operation->receives)
        record_arrival(operation, was_blocking, status);
    if (operation->sends && !was_blocking)
        tt_event(TT_COMPLETE, turn->id, operation->sent_unit, names.send, NULL, 0);
    if (operation->part && !was_blocking)
        tt_event(TT_COMPLETE, turn->id, turn->number, names.parts[operation->part], NULL, 0);
    if (neighbors)
        record_edges(TT_RECEIVE, turn->id, neighbors->edges + neighbors->destinations, neighbors->sources);
}

void operation_release(struct operation *operation)
{
    if (operation->senders)
        context_release(operation->senders);
    if (operation->neighbors)
        free(operation->neighbors);
}

/* A message that was too long is taken all the same. */
static bool has_received(int result)
{
    int class;
    return result == SUCCESS || (mpi.Error_class(result, &class) == SUCCESS && class == abi.truncated);
}

void operation_return(struct operation *operation, int result, const void *status)
{
    operation_end(operation, true, status && has_received(result) ? status : NULL);
    operation_release(operation);
}

void operation_match(int peer, int tag, handle_t comm, const void *status)
{
    struct operation operation = {0};
    operation_receive(&operation, peer, tag, comm);
    operation_start(&operation, true);
    operation_return(&operation, SUCCESS, status);
}
