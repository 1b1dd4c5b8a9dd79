/* The Nth receive of a channel follows its Nth send, in whatever order threads or requests took them. A receive that is
 * missing only loosens the bounds, but a missing send would falsify them, so a rank's sends count until its first gap.
 *
 * Either half may be met first. The runs are merged, roughly, only so that few halves wait at a time.
 */
#include "analysis/read/clock_survey.h"

#include "base/alloc.h"
#include "base/heap.h"
#include "base/minmax.h"

#include <fcntl.h>
#include <unistd.h>

enum { PEERS = 1000000, MOST_PENDING = 1 << 20, BATCH = 256, ALL_PAIRS_UP_TO = 64 };

/* So that no difference of times overflows. */
#define LATEST_TS (UINT64_C(1) << 61)

/* What a name means. */
enum {
    IS_KNOWN = 1 << 0,
    IS_INIT = 1 << 1,
    BINDS = 1 << 2,           /* a call whose waiting members cannot leave before its awaited ones have come */
    BINDS_WITH_DATA = 1 << 3, /* the same, unless it is empty */
    WAITS = 1 << 4,
    IS_AWAITED = 1 << 5,
    IS_STARTED = 1 << 6,
    IS_SEND = 1 << 7,
    TAKES_NOTHING = 1 << 8,
    IS_NEIGHBOR = 1 << 9,
};

static const struct {
    const char *name;
    uint32_t meaning;
} terms[] = {
    {"MPI_Init", IS_INIT},
    {"MPI_Init_thread", IS_INIT},
    {"MPI_Finalize", BINDS},
    {"MPI_Barrier", BINDS},
    {"MPI_Ibarrier", BINDS},
    {"all", WAITS | IS_AWAITED},
    {"all.start", IS_AWAITED | IS_STARTED},
    {"root", IS_AWAITED},
    {"root.start", IS_AWAITED | IS_STARTED},
    {"giver", IS_AWAITED},
    {"giver.start", IS_AWAITED | IS_STARTED},
    {"leaf", WAITS},
    {"leaf.start", IS_STARTED},
    {"send", IS_SEND},
    {"probe", TAKES_NOTHING},
    {"cancelled", TAKES_NOTHING},
    {"neighbor", IS_NEIGHBOR},
};

/* Each also as MPI_I..., and with _c. In the others, a member may need nothing from some of the rest. */
static const char *const binding_calls[] = {"allreduce", "allgather", "alltoall", "bcast",
                                            "scatter",   "gather",    "reduce",   "reduce_scatter_block"};

typedef struct {
    source_t *source;
    const source_t *original;
    off_t position; /* of the original's descriptor, which the copy shares */
    uint32_t host;
    uint64_t init_end;
    bool has_gap;
} rank_t;

typedef struct {
    bool binds, is_in_collective, waits;
    uint64_t communicator, number;
} call_t;

typedef struct {
    int64_t own;
    uint32_t next;
} half_t;

typedef struct {
    uint32_t first, last;
    bool holds_sends;
} channel_t;

typedef struct {
    int64_t last_entry, first_exit;
    bool is_awaited, waits;
} presence_t;

typedef struct {
    uint64_t size, left;
    presence_t *hosts;
    bool is_uneven; /* some member did not stay for all the others */
} meeting_t;

typedef struct {
    job_t *job, copy;
    bounds_t *bounds;
    VECTOR(rank_t) ranks; /* by the index of the copy's run */
    map_t by_number, calls, channels, meetings;
    VECTOR(half_t) halves; /* from 1 */
    uint32_t spare_half;
    VECTOR(uint32_t) meanings; /* by name */
    VECTOR(uint32_t) members;
    uint64_t events;
    bool is_partial, is_swamped;
} survey_t;

bool run_is_rank(const run_t *run)
{
    return run->rank >= 0 && !run->is_kernel && run_text(run, "annotations.adapter.mpi.messages", NULL);
}

static uint32_t learn_meaning(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        if (strcmp(name, terms[i].name) == 0)
            return terms[i].meaning;
    if (strncmp(name, "MPI_", 4) != 0)
        return 0;
    text_t call = text_of(name + (name[4] == 'I' ? 5 : 4));
    if (call.length > 2 && strcmp(call.start + call.length - 2, "_c") == 0)
        call.length -= 2;
    for (size_t i = 0; i < COUNT_OF(binding_calls); i++)
        if (text_is_word(call, binding_calls[i]))
            return BINDS_WITH_DATA;
    return 0;
}

static uint32_t meaning_of(survey_t *survey, const event_t *event)
{
    uint32_t *const meaning = VECTOR_AT(&survey->meanings, event->name);
    if (!*meaning)
        *meaning = IS_KNOWN | learn_meaning(intern_text(&survey->copy.catalog.names, event->name));
    return *meaning;
}

static int64_t own_time(const survey_t *survey, const rank_t *rank)
{
    return (int64_t)min_u64(rank->source->event.ts, LATEST_TS) - survey->job->runs.clocks[rank->host].base_ns;
}

static void queue_half(survey_t *survey, channel_t *channel, int64_t own)
{
    const uint32_t half = survey->spare_half ? survey->spare_half : (uint32_t)max_u64(1, survey->halves.count);
    survey->spare_half = VECTOR_AT(&survey->halves, half)->next;
    survey->halves.items[half] = (half_t){.own = own};
    *(channel->first ? &survey->halves.items[channel->last].next : &channel->first) = half;
    channel->last = half;
    survey->is_swamped = half >= MOST_PENDING;
}

static int64_t take_half(survey_t *survey, channel_t *channel)
{
    const uint32_t half = channel->first;
    channel->first = survey->halves.items[half].next;
    survey->halves.items[half].next = survey->spare_half;
    survey->spare_half = half;
    return survey->halves.items[half].own;
}

static void take_message(survey_t *survey, rank_t *rank, const event_t *event)
{
    rank_t *const *const peer = map_find(&survey->by_number, event->unit % PEERS, 0);
    const uint32_t meaning = meaning_of(survey, event);
    if (!peer || (*peer)->host == rank->host || meaning & TAKES_NOTHING || (meaning & IS_NEIGHBOR && !event->arg))
        return;
    const bool is_send = event->type == TT_SEND;
    const rank_t *const from = is_send ? rank : *peer, *const to = is_send ? *peer : rank;
    rank->has_gap |= event->run->lost || event->run->missing || rank->source->run->skipped;
    const uint64_t kind = event->vp + event->unit / PEERS * UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t ends = (uint64_t)from->source->run->run.index << 32 | to->source->run->run.index;
    if (survey->is_swamped || from->has_gap) {
        survey->is_partial = true;
        return;
    }
    channel_t *const channel = map_get(&survey->channels, kind, ends);
    const int64_t own = own_time(survey, rank);
    if (!channel->first || channel->holds_sends == is_send) {
        channel->holds_sends = is_send;
        queue_half(survey, channel, own);
        return;
    }
    const int64_t other = take_half(survey, channel);
    bounds_add(survey->bounds, from->host, to->host, is_send ? (bound_t){own, other} : (bound_t){other, own});
    if (!channel->first)
        map_remove(&survey->channels, kind, ends);
}

static void bind_hosts(survey_t *survey, const meeting_t *meeting, uint32_t from, uint32_t to)
{
    const presence_t *const giver = &meeting->hosts[from], *const taker = &meeting->hosts[to];
    if (giver->is_awaited && taker->waits)
        bounds_add(survey->bounds, from, to, (bound_t){giver->last_entry, taker->first_exit});
}

static void add_partings(survey_t *survey, const meeting_t *meeting)
{
    const presence_t *const hosts = meeting->hosts;
    int64_t took_ns = INT64_MAX;
    for (size_t i = 0; i < survey->members.count; i++) {
        const presence_t *const presence = &hosts[survey->members.items[i]];
        if (!presence->waits || !presence->is_awaited)
            return;
        if (presence->first_exit - presence->last_entry < took_ns)
            took_ns = presence->first_exit - presence->last_entry;
    }
    for (size_t i = 1; hosts[0].waits && i < survey->members.count; i++)
        bounds_add_parting(survey->bounds, survey->members.items[i],
                           (parting_t){hosts[survey->members.items[i]].first_exit, hosts[0].first_exit, took_ns});
}

/* The bounds hold even if some members have not been seen. Of many hosts, each is compared with the first, and with
 * those a power of two away. */
static void close_meeting(survey_t *survey, const meeting_t *meeting)
{
    survey->members.count = 0;
    for (uint32_t host = 0; host < survey->job->runs.clock_count; host++)
        if (meeting->hosts[host].is_awaited || meeting->hosts[host].waits)
            VECTOR_PUSH(&survey->members, host);
    const uint32_t *const members = survey->members.items;
    const size_t count = survey->members.count;
    for (size_t i = 0; i < count; i++) {
        for (size_t apart = 1; i + apart < count; apart += i && count > ALL_PAIRS_UP_TO ? apart : 1) {
            bind_hosts(survey, meeting, members[i], members[i + apart]);
            bind_hosts(survey, meeting, members[i + apart], members[i]);
        }
    }
    if (!meeting->is_uneven && meeting->left >= meeting->size)
        add_partings(survey, meeting);
    free(meeting->hosts);
}

static void close_meetings(survey_t *survey)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&survey->meetings, entry));)
        close_meeting(survey, entry->value);
    map_free(&survey->meetings);
}

static void enter_meeting(survey_t *survey, const rank_t *rank, call_t *call, const event_t *event)
{
    const size_t hosts = survey->job->runs.clock_count;
    if (survey->meetings.count * (hosts + 4) > MOST_PENDING)
        close_meetings(survey);
    meeting_t *const meeting = map_get(&survey->meetings, event->vp, event->unit);
    if (!meeting->hosts)
        *meeting =
            (meeting_t){min_u64(event->arg, survey->by_number.count), .hosts = xcalloc(hosts, sizeof(presence_t))};
    const uint32_t meaning = meaning_of(survey, event);
    const int64_t own = own_time(survey, rank);
    presence_t *const presence = &meeting->hosts[rank->host];
    if (meaning & IS_AWAITED && (!presence->is_awaited || own > presence->last_entry)) {
        presence->is_awaited = true;
        presence->last_entry = own;
    }
    meeting->is_uneven |= !(meaning & WAITS) || !(meaning & IS_AWAITED);
    *call = (call_t){false, !(meaning & IS_STARTED), meaning & WAITS, event->vp, event->unit};
}

static void leave_meeting(survey_t *survey, const rank_t *rank, uint64_t communicator, uint64_t number, bool waits)
{
    meeting_t *const meeting = map_find(&survey->meetings, communicator, number);
    if (!meeting)
        return;
    const int64_t own = own_time(survey, rank);
    presence_t *const presence = &meeting->hosts[rank->host];
    if (waits && (!presence->waits || own < presence->first_exit)) {
        presence->waits = true;
        presence->first_exit = own;
    }
    if (++meeting->left < meeting->size)
        return;
    close_meeting(survey, meeting);
    map_remove(&survey->meetings, communicator, number);
}

static void take_call(survey_t *survey, const rank_t *rank, const event_t *event)
{
    call_t *const call = map_get(&survey->calls, event->run->index, event->tid);
    if (event->type == TT_BEGIN) {
        *call = (call_t){.binds = meaning_of(survey, event) & (event->arg ? BINDS | BINDS_WITH_DATA : BINDS)};
    } else if (event->type == TT_END) {
        if (call->is_in_collective)
            leave_meeting(survey, rank, call->communicator, call->number, call->waits);
        *call = (call_t){0};
    } else if (call->binds) {
        enter_meeting(survey, rank, call, event);
    }
}

static void take_event(survey_t *survey, rank_t *rank)
{
    const event_t *const event = &rank->source->event;
    if (event->type == TT_BEGIN || event->type == TT_END || event->type == TT_COLLECTIVE)
        take_call(survey, rank, event);
    else if (event->type == TT_SEND || event->type == TT_RECEIVE)
        take_message(survey, rank, event);
    else if (event->type == TT_COMPLETE && !(meaning_of(survey, event) & IS_SEND))
        leave_meeting(survey, rank, event->vp, event->unit, meaning_of(survey, event) & WAITS);
}

static void add_rank(survey_t *survey, const source_t *original)
{
    const run_ledger_t *const ledger = original->run;
    source_t *const source =
        source_new(xstrdup(original->path), original->fd < 0 ? -1 : fcntl(original->fd, F_DUPFD_CLOEXEC, 0));
    for (size_t i = 0; i < original->parts.count; i++)
        VECTOR_PUSH(&source->parts, original->parts.items[i]);
    source->whole_folder = original->whole_folder;
    source->size = original->size;
    source->run = runs_add(&survey->copy.runs, text_of(ledger->run.name));
    runs_describe(&survey->copy.runs, source->run, xchecked(cJSON_Duplicate(ledger->run.info, true)),
                  &survey->copy.catalog, original->path);
    VECTOR_PUSH(&survey->ranks, (rank_t){source, original, original->fd < 0 ? 0 : lseek(original->fd, 0, SEEK_CUR),
                                         .host = (uint32_t)(ledger->clock - survey->job->runs.clocks)});
}

/* Reads up to the rank's first communication, if it has any: a forked child has only its parent's number. */
static input_status_t find_start(survey_t *survey, rank_t *rank)
{
    const event_t *const event = &rank->source->event;
    input_status_t status;
    while ((status = source_next(rank->source, &survey->copy, -1)) == INPUT_EVENT && event->type != TT_SEND &&
           event->type != TT_RECEIVE && event->type != TT_COLLECTIVE) {
        take_event(survey, rank);
        if (event->type == TT_END && meaning_of(survey, event) & IS_INIT)
            rank->init_end = event->ts;
    }
    rank->source->has_event = status == INPUT_EVENT;
    return status;
}

/* Ranks leave MPI_Init at about the same moment, however wrong their hosts' clocks are. */
static survey_status_t find_starts(survey_t *survey)
{
    for (size_t i = 0; i < survey->ranks.count; i++) {
        rank_t *const rank = &survey->ranks.items[i];
        if (find_start(survey, rank) == INPUT_ERROR)
            return SURVEY_FAILED;
        if (!rank->source->has_event)
            continue;
        const run_t *const run = &rank->source->run->run;
        rank_t **const known = map_get(&survey->by_number, (uint64_t)run->rank, 0);
        if (*known)
            return SURVEY_AMBIGUOUS;
        *known = rank;
    }
    for (size_t host = 0; host < survey->job->runs.clock_count; host++)
        survey->job->runs.clocks[host].base_ns = (int64_t)LATEST_TS;
    for (const map_entry_t *entry = NULL; (entry = map_next(&survey->by_number, entry));) {
        const rank_t *const rank = *(rank_t **)entry->value;
        int64_t *const base = &survey->job->runs.clocks[rank->host].base_ns;
        *base = (int64_t)min_u64((uint64_t)*base, max_u64(rank->init_end, (uint64_t)rank->source->run->run.offset_ns));
    }
    return SURVEY_WHOLE;
}

static void show_progress(survey_t *survey)
{
    progress_t *const progress = &survey->copy.catalog.progress;
    if (!progress_is_due(progress))
        return;
    uint64_t taken = 0, size = 0;
    for (size_t i = 0; i < survey->ranks.count; i++) {
        taken += source_taken(survey->ranks.items[i].source);
        size += survey->ranks.items[i].source->size;
    }
    progress_update(progress, "aligning clocks", survey->events, taken, size);
}

static survey_status_t read_ranks(survey_t *survey)
{
    heap_entry_t *const turns = xcalloc(survey->ranks.count + 1, sizeof *turns);
    size_t count = 0;
    for (uint32_t i = 0; i < survey->ranks.count; i++)
        if (survey->ranks.items[i].source->has_event)
            turns[count++] = (heap_entry_t){0, i};
    input_status_t status = INPUT_END;
    while (count && status != INPUT_ERROR) {
        rank_t *const rank = &survey->ranks.items[turns[0].index];
        status = INPUT_EVENT;
        for (size_t i = 0; i < BATCH && status == INPUT_EVENT; i++, survey->events++) {
            take_event(survey, rank);
            status = source_next(rank->source, &survey->copy, -1);
        }
        if (status == INPUT_EVENT)
            turns[0].key = (uint64_t)own_time(survey, rank) + LATEST_TS;
        else
            turns[0] = turns[--count];
        heap_sift_down(turns, count, 0, turns[0]);
        show_progress(survey);
    }
    free(turns);
    return status == INPUT_ERROR ? SURVEY_FAILED : survey->is_partial ? SURVEY_PARTIAL : SURVEY_WHOLE;
}

static void survey_free(survey_t *survey)
{
    for (size_t i = 0; i < survey->ranks.count; i++) {
        const rank_t *const rank = &survey->ranks.items[i];
        source_free(rank->source);
        if (rank->original->fd >= 0)
            lseek(rank->original->fd, rank->position, SEEK_SET);
    }
    VECTOR_FREE(&survey->ranks);
    VECTOR_FREE(&survey->halves);
    VECTOR_FREE(&survey->meanings);
    VECTOR_FREE(&survey->members);
    map_free(&survey->by_number);
    map_free(&survey->calls);
    map_free(&survey->channels);
    job_free(&survey->copy);
}

survey_status_t survey_job(job_t *job, const sources_t *sources, bounds_t *bounds)
{
    survey_t survey = {job,
                       {.catalog.quiet = true, .runs.origin_ns = job->runs.origin_ns, .source_count = sources->count},
                       bounds,
                       .by_number = MAP_OF(rank_t *),
                       .calls = MAP_OF(call_t),
                       .channels = MAP_OF(channel_t),
                       .meetings = MAP_OF(meeting_t)};
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i]->run && sources->items[i]->run->clock && run_is_rank(&sources->items[i]->run->run))
            add_rank(&survey, sources->items[i]);
    survey_status_t status = find_starts(&survey);
    if (status == SURVEY_WHOLE)
        status = read_ranks(&survey);
    close_meetings(&survey);
    bounds_thin(bounds);
    survey_free(&survey);
    return status;
}
