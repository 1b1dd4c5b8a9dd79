/* Matches sends with receives, in their order within a channel, and the members of a collective by its number.
 *
 * A channel is one communicator, sender, receiver and tag. After a loss the order is not known, so matching stops.
 */
#include "analysis/model/mpi.h"

#include "base/alloc.h"

enum { PEERS = 1000000, ANY_SOURCE = PEERS - 1, MOST_PENDING = 1 << 20, LONGEST_SEARCH = 256 };

#define ANY_TAG (UINT64_C(1) << 31)

static const term_t terms[] = {
    {"start", ROLE_MPI_STARTS},      {"probe", ROLE_MPI_PROBES}, {"cancelled", ROLE_MPI_CANCELS},
    {"neighbor", ROLE_MPI_NEIGHBOR}, {"send", ROLE_MPI_SENDS},   {"all", ROLE_MPI_ALL},
    {"all.", ROLE_MPI_ALL},          {"root", ROLE_MPI_ROOT},    {"root.", ROLE_MPI_ROOT},
    {"leaf", ROLE_MPI_LEAF},         {"leaf.", ROLE_MPI_LEAF},   {0}};

typedef struct {
    stamp_t sent, posted;
    uint64_t bytes, tag;
    uint32_t peer, lane;
    uint32_t next[2]; /* in each of its channel's lists */
    uint32_t holders;
    bool is_received;
} message_t;

enum { UNRECEIVED, INCOMPLETE };

typedef struct {
    uint32_t first[2], last[2];
    uint32_t posts; /* that have no `receive` yet */
    uint32_t early; /* receives that came before their sends, by the clocks */
} channel_t;

typedef struct {
    uint64_t size, arrived, left;
    stamp_t last, root;
    uint64_t most_useful_ns, useful_ns;
} collective_t;

struct matching {
    map_t channels, collectives;
    VECTOR(message_t) messages; /* from 1 */
    VECTOR(uint32_t) spare_messages;
    VECTOR(rank_state_t *) ranks; /* by number, once they have posted */
    VECTOR(uint8_t) meanings;     /* by name: the role, and IS_STARTED */
    VECTOR(bool) is_present;      /* by number; empty for a stream */
    size_t rank_count;
};

enum { IS_STARTED = 0x80 };

typedef struct {
    uint64_t a, b;
} channel_key_t;

static uint8_t meaning_of(model_t *model, uint32_t name)
{
    uint8_t *const meaning = VECTOR_AT(&model->matching->meanings, name);
    if (!*meaning) {
        const char *const text = input_name(model->input, name);
        const role_t role = role_among(terms, text);
        *meaning = (uint8_t)((role == ROLE_UNREAD ? ROLE_OTHER : role) | (strstr(text, "start") ? IS_STARTED : 0));
    }
    return *meaning;
}

static matching_t *matching_of(const run_state_t *run)
{
    model_t *const model = run->model;
    if (model->matching || model->totals.stopped_matching)
        return model->matching;
    matching_t *const matching = model->matching = xcalloc(1, sizeof *matching);
    *matching = (matching_t){MAP_OF(channel_t), .collectives = MAP_OF(collective_t)};
    /* A stream, saved or not, can bring more ranks later. */
    char *const state = input_run_text(model->input, run->run, "state");
    const bool is_whole = strcmp(state, "running") != 0 && !input_is_stream(model->input);
    free(state);
    for (size_t i = 0; is_whole && i < input_run_count(model->input); i++) {
        const int32_t rank = input_run_now(model->input, input_run(model->input, i)).rank;
        if (rank >= 0 && rank < PEERS) {
            matching->rank_count += !*VECTOR_AT(&matching->is_present, (size_t)rank);
            matching->is_present.items[rank] = true;
        }
    }
    return matching;
}

static bool is_present(const matching_t *matching, uint32_t rank)
{
    return !matching->is_present.count || (rank < matching->is_present.count && matching->is_present.items[rank]);
}

static channel_key_t key_of(const event_t *event, uint32_t from, uint32_t to)
{
    return (channel_key_t){event->vp + event->unit / PEERS * UINT64_C(0x9e3779b97f4a7c15), (uint64_t)from << 32 | to};
}

static stamp_t copy(const model_t *model, stamp_t stamp)
{
    task_hold(model, stamp.task);
    return stamp;
}

static void let_go(model_t *model, uint32_t number)
{
    message_t *const message = &model->matching->messages.items[number];
    if (--message->holders)
        return;
    task_release(model, message->sent.task);
    task_release(model, message->posted.task);
    VECTOR_PUSH(&model->matching->spare_messages, number);
}

static void append(matching_t *matching, channel_t *channel, size_t list, uint32_t number)
{
    *(channel->first[list] ? &matching->messages.items[channel->last[list]].next[list] : &channel->first[list]) =
        number;
    channel->last[list] = number;
    matching->messages.items[number].holders++;
}

static uint32_t take_first(const matching_t *matching, channel_t *channel, size_t list)
{
    const uint32_t number = channel->first[list];
    channel->first[list] = number ? matching->messages.items[number].next[list] : 0;
    return number;
}

static void on_send(run_state_t *run, const thread_t *thread, channel_t *channel, const event_t *event)
{
    model_t *const model = run->model;
    matching_t *const matching = model->matching;
    const uint8_t meaning = meaning_of(model, event->name);
    const uint32_t number = matching->spare_messages.count
                                ? matching->spare_messages.items[--matching->spare_messages.count]
                                : (uint32_t)max_u64(1, matching->messages.count);
    *VECTOR_AT(&matching->messages, number) =
        (message_t){stamp_now(run, thread),     .bytes = event->arg,
                    .tag = event->unit / PEERS, .peer = (uint32_t)(event->unit % PEERS),
                    .lane = thread->lane.index, .holders = 1};
    if (channel->early)
        channel->early--;
    else
        append(matching, channel, UNRECEIVED, number);
    if (meaning & IS_STARTED)
        append(matching, channel, INCOMPLETE, number);
    if (meaning == ROLE_OTHER && thread->call && thread->call->is_open)
        VECTOR_PUSH(&thread->call->sends, number);
    else
        let_go(model, number);
}

/* Only a receive that is posted after its send can have held that up. */
static void on_post(run_state_t *run, const thread_t *thread, channel_t *channel)
{
    const matching_t *const matching = run->model->matching;
    uint32_t number = channel->posts < LONGEST_SEARCH ? channel->first[UNRECEIVED] : 0;
    for (uint32_t skipped = 0; number && skipped < channel->posts; skipped++)
        number = matching->messages.items[number].next[UNRECEIVED];
    channel->posts++;
    if (number && matching->messages.items[number].holders > 1 && !matching->messages.items[number].posted.rank)
        matching->messages.items[number].posted = stamp_now(run, thread);
}

static void on_receive(model_t *model, const thread_t *thread, channel_t *channel, role_t role)
{
    matching_t *const matching = model->matching;
    const uint32_t number = role == ROLE_MPI_PROBES    ? channel->first[UNRECEIVED]
                            : role == ROLE_MPI_CANCELS ? 0
                                                       : take_first(matching, channel, UNRECEIVED);
    if (number)
        call_needs(model, thread, copy(model, matching->messages.items[number].sent),
                   role == ROLE_MPI_NEIGHBOR ? WAIT_COLLECTIVE : WAIT_LATE_SENDER);
    if (role == ROLE_MPI_PROBES)
        return;
    const bool was_posted = channel->posts > 0; /* or else it was with a wildcard */
    channel->posts -= was_posted;
    if (number) {
        message_t *const message = &matching->messages.items[number];
        message->is_received = true;
        if (model->options.on_delivery && is_within(model))
            model->options.on_delivery(model->options.context,
                                       &(delivery_t){message->lane, thread->lane.index, message->sent.ts, model->now,
                                                     message->bytes, message->tag});
        if (!message->posted.rank && !was_posted)
            message->posted = copy(model, rank_of(thread->run)->any_post);
        let_go(model, number);
    } else if (role != ROLE_MPI_CANCELS) {
        channel->early++;
        model->totals.unmatched += is_within(model);
    }
}

static void complete_send(model_t *model, const thread_t *thread, uint32_t number)
{
    const matching_t *const matching = model->matching;
    const message_t *const message = &matching->messages.items[number];
    const rank_state_t *const peer =
        message->peer < matching->ranks.count ? matching->ranks.items[message->peer] : NULL;
    const stamp_t posted = message->posted.rank || message->is_received || !peer ? message->posted : peer->any_post;
    if (posted.rank && thread->call && posted.ts > thread->call->start)
        call_needs(model, thread, copy(model, posted), WAIT_LATE_RECEIVER);
    let_go(model, number);
}

static void take_message(run_state_t *run, const thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    matching_t *const matching = model->matching;
    rank_state_t *const rank = rank_of(run);
    const uint32_t peer = (uint32_t)(event->unit % PEERS);
    const bool is_sender = event->type == TT_SEND || event->type == TT_COMPLETE;
    if (!is_sender && (peer == ANY_SOURCE || event->unit / PEERS == ANY_TAG)) {
        if (event->type != TT_POST || rank->number >= PEERS)
            return;
        task_release(model, rank->any_post.task);
        rank->any_post = stamp_now(run, thread);
        *VECTOR_AT(&matching->ranks, rank->number) = rank;
        return;
    }
    if (!is_present(matching, peer)) {
        model->totals.unmatched += is_within(model) && (event->type == TT_SEND || event->type == TT_RECEIVE);
        return;
    }
    const channel_key_t key = is_sender ? key_of(event, rank->number, peer) : key_of(event, peer, rank->number);
    channel_t *const channel = map_get(&matching->channels, key.a, key.b);
    if (event->type == TT_SEND)
        on_send(run, thread, channel, event);
    else if (event->type == TT_POST)
        on_post(run, thread, channel);
    else if (event->type == TT_RECEIVE)
        on_receive(model, thread, channel, meaning_of(model, event->name) & ~IS_STARTED);
    else if (channel->first[INCOMPLETE])
        complete_send(model, thread, take_first(matching, channel, INCOMPLETE));
    if (!channel->first[UNRECEIVED] && !channel->first[INCOMPLETE] && !channel->posts && !channel->early)
        map_remove(&matching->channels, key.a, key.b);
}

/* The stretch between two collectives of all ranks is a step. */
static void add_to_step(model_t *model, collective_t *collective, rank_state_t *rank)
{
    const uint64_t ns = elapsed(rank->useful_at_step, rank->useful_ns);
    rank->useful_at_step = rank->useful_ns;
    collective->useful_ns += ns;
    collective->most_useful_ns = max_u64(collective->most_useful_ns, ns);
    if (collective->arrived != collective->size)
        return;
    model->totals.steps_most_ns += collective->most_useful_ns;
    model->totals.steps_mean_ns += collective->useful_ns / collective->size;
}

static void enter_collective(run_state_t *run, const thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    rank_state_t *const rank = rank_of(run);
    collective_t *const collective = map_get(&model->matching->collectives, event->vp, event->unit);
    const uint8_t meaning = meaning_of(model, event->name);
    const uint32_t task = mpi_task(run, thread);
    collective->size = max_u64(1, event->arg);
    collective->arrived++;
    collective->last = (stamp_t){rank, model->now, max_u64(collective->last.ideal_ns, rank->ideal_ns),
                                 collective->last.task || !task ? collective->last.task : task_new(model)};
    task_edge(
        model,
        &(step_t){
            .kind = EDGE_MESSAGE, .task = collective->last.task, .cause = task, .waited = true, .is_preemptive = true});
    if ((meaning & ~IS_STARTED) == ROLE_MPI_ROOT && !collective->root.rank)
        collective->root = stamp_now(run, thread);
    if (collective->size == model->matching->rank_count)
        add_to_step(model, collective, rank);
    if (!(meaning & IS_STARTED) && thread->call && thread->call->is_open) {
        thread->call->communicator = event->vp;
        thread->call->collective = event->unit;
        thread->call->part = meaning;
    }
}

static void drop_collective(model_t *model, const collective_t *collective)
{
    task_release(model, collective->last.task);
    task_release(model, collective->root.task);
}

static void leave_collective(model_t *model, const thread_t *thread, uint64_t communicator, uint64_t number,
                             role_t part)
{
    matching_t *const matching = model->matching;
    collective_t *const collective = map_find(&matching->collectives, communicator, number);
    if (!collective)
        return;
    if (part == ROLE_MPI_ALL || part == ROLE_MPI_LEAF)
        call_needs(model, thread, copy(model, part == ROLE_MPI_ALL ? collective->last : collective->root),
                   WAIT_COLLECTIVE);
    const uint64_t expected = matching->rank_count ? min_u64(collective->size, matching->rank_count) : collective->size;
    if (++collective->left < expected)
        return;
    model->totals.unmatched += is_within(model) && expected < collective->size;
    drop_collective(model, collective);
    map_remove(&matching->collectives, communicator, number);
}

void mpi_take_message(run_state_t *run, const thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    const rank_state_t *const rank = rank_of(run);
    /* Messages are matched in order, and a snapshot does not say how many were under way at its start. */
    if (rank->number == NO_RANK || (model->totals.is_snapshot && model->options.window.from))
        mpi_stop_matching(model);
    if (rank->number != NO_RANK && event->type == TT_SEND && is_within(model) && model->options.on_message)
        model->options.on_message(model->options.context, rank->number, (uint32_t)(event->unit % PEERS), event->arg);
    const matching_t *const matching = matching_of(run);
    if (!model->matching) {
        model->totals.unmatched += is_within(model) && event->type != TT_POST && event->type != TT_COMPLETE;
        return;
    }
    const role_t role = meaning_of(model, event->name) & ~IS_STARTED;
    if (event->type == TT_COLLECTIVE)
        enter_collective(run, thread, event);
    else if (event->type == TT_COMPLETE && role != ROLE_MPI_SENDS)
        leave_collective(model, thread, event->vp, event->unit, role);
    else
        take_message(run, thread, event);
    if (matching->messages.count + matching->collectives.count + matching->channels.count > MOST_PENDING)
        mpi_stop_matching(model);
}

void matching_end_call(run_state_t *run, thread_t *thread)
{
    mpi_call_t *const call = thread->call;
    for (size_t i = 0; run->model->matching && i < call->sends.count; i++)
        complete_send(run->model, thread, call->sends.items[i]);
    if (run->model->matching && call->part != ROLE_UNREAD)
        leave_collective(run->model, thread, call->communicator, call->collective, call->part);
    call->sends.count = 0;
    call->part = ROLE_UNREAD;
}

void mpi_finish_matching(model_t *model)
{
    matching_t *const matching = model->matching;
    if (!matching)
        return;
    for (size_t i = 1; i < matching->messages.count; i++) {
        const message_t *const message = &matching->messages.items[i];
        if (!message->holders)
            continue;
        model->totals.unmatched += !message->is_received && !model->late;
        task_release(model, message->sent.task);
        task_release(model, message->posted.task);
    }
    for (const map_entry_t *entry = NULL; (entry = map_next(&matching->collectives, entry));) {
        const collective_t *const collective = entry->value;
        model->totals.unmatched += collective->arrived < collective->size && !model->late;
        drop_collective(model, collective);
    }
    map_free(&matching->channels);
    map_free(&matching->collectives);
    VECTOR_FREE(&matching->messages);
    VECTOR_FREE(&matching->spare_messages);
    VECTOR_FREE(&matching->ranks);
    VECTOR_FREE(&matching->meanings);
    VECTOR_FREE(&matching->is_present);
    free(matching);
    model->matching = NULL;
}

void mpi_stop_matching(model_t *model)
{
    mpi_finish_matching(model);
    model->totals.stopped_matching = true;
}
