#include "daemon/live/live.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)
#define MOST_QUEUED (64 * MIB)
#define MOST_QUEUED_IN_ALL (256 * MIB)
#define ALWAYS_QUEUED (2 * MIB) /* whatever other readers hold */
#define LAST_WORDS_BYTES MIB    /* beyond the limit, for the ends of runs */
#define ENDING_BYTES 256

typedef struct {
    uint64_t first_seq, count, last_ts;
} gap_t;

struct subscription {
    reader_t *reader;
    subscription_t *next;
    bool owes_start, owes_info, owes_gaps;
    uint64_t lost;           /* as told to this reader */
    uint64_t limit_at_stall; /* what its queue held when it first missed something */
    size_t ending_length;
    char ending[ENDING_BYTES]; /* replaces a file line's closing brace */
    gap_t gaps[];
};

void live_init(live_t *live, const options_t *options, io_t *io)
{
    *live =
        (live_t){.options = options, .outboxes.io = io, .encoder = encoder_new(), .text = xcalloc(1, FEED_CHUNK_BYTES)};
}

static bool has_room(const reader_t *reader)
{
    const uint64_t queued = reader->outbox->queued;
    return queued < ALWAYS_QUEUED || (queued < MOST_QUEUED && reader->outbox->all->queued < MOST_QUEUED_IN_ALL);
}

/* Not at the first free byte, or a slow reader would get more `lost` lines than events. */
static bool has_recovered(const subscription_t *subscription)
{
    return has_room(subscription->reader) &&
           (!subscription->limit_at_stall || subscription->reader->outbox->queued < subscription->limit_at_stall / 2);
}

static const char *const *encode_lines(const feed_t *feed, const event_t *events, size_t count)
{
    live_t *const live = feed->live;
    encode_events(live->encoder, feed->columns, events, count, &(output_t){.at[TT_FORMAT_JSONL] = live->text},
                  live->lines);
    return live->lines;
}

static void send_line(const feed_t *feed, subscription_t *subscription, const event_t *event, const char *const *line)
{
    outbox_t *const outbox = subscription->reader->outbox;
    const size_t length = (size_t)(line[1] - line[0]) - strlen("}\n");
    char *out = mempcpy(outbox_reserve(outbox, length + WALL_BYTES + 16 + ENDING_BYTES), line[0], length);
    if (subscription->reader->filter.wall)
        out = stpcpy(
            wall_print(&feed->live->wall, stpcpy(out, ",\"wall\":\""), feed->identity->start_unix_ns + event->ts),
            "\"");
    outbox_filled(outbox, mempcpy(out, subscription->ending, subscription->ending_length));
    if (event->type == TT_LOST)
        subscription->lost += event->arg;
}

static void send_event(const feed_t *feed, subscription_t *subscription, const event_t *event)
{
    if (filter_passes(&subscription->reader->filter, event))
        send_line(feed, subscription, event, encode_lines(feed, event, 1));
}

static void send_info(const feed_t *feed, subscription_t *subscription)
{
    if (!filter_passes(&subscription->reader->filter, &(event_t){.type = TT_RUN_INFO, .core = EVENT_NO_CORE}))
        return;
    outbox_t *const outbox = subscription->reader->outbox;
    char *const document = feed->describe(feed->owner);
    const size_t length = strlen(document);
    char *const out = stpcpy(outbox_reserve(outbox, length + 32 + ENDING_BYTES), "{\"type\":\"run_info\",");
    outbox_filled(outbox, stpcpy(mempcpy(out, document + 1, length - 2), subscription->ending));
    free(document);
}

static void send_gaps(const feed_t *feed, subscription_t *subscription)
{
    const uint32_t rings = feed->identity->shape.ring_count;
    event_t *const lines = xcalloc(rings, sizeof *lines);
    size_t count = 0;
    for (uint32_t i = 0; i < rings; i++) {
        gap_t *const gap = &subscription->gaps[i];
        if (gap->count)
            lines[count++] = event_lost(LOST_READER, i, gap->first_seq, gap->count, gap->last_ts);
        gap->count = 0;
    }
    events_sort_by_time(lines, count);
    for (size_t i = 0; i < count; i++)
        send_event(feed, subscription, &lines[i]);
    free(lines);
}

static void settle(const feed_t *feed, subscription_t *subscription)
{
    if (subscription->owes_start)
        send_event(feed, subscription, &(event_t){.type = TT_RUN_START, .core = EVENT_NO_CORE, .name = feed->program});
    if (subscription->owes_info)
        send_info(feed, subscription);
    if (subscription->owes_gaps)
        send_gaps(feed, subscription);
    subscription->owes_start = subscription->owes_info = subscription->owes_gaps = false;
    subscription->limit_at_stall = 0;
}

void feed_name_for(const feed_t *feed, const peer_t *peer, char *name, size_t size)
{
    const bool is_elsewhere = feed->live->options->per_user && peer->uid != feed->uid;
    snprintf(name, size, "%s%s%s", is_elsewhere ? feed->user : "", is_elsewhere ? "/" : "", feed->at->name);
}

static void subscribe(feed_t *feed, reader_t *reader)
{
    char name[ENDING_BYTES - 16];
    feed_name_for(feed, &reader->peer, name, sizeof name);
    const patterns_t *const wanted = &reader->filter.runs;
    if (!peer_may_see(&reader->peer, feed->uid) ||
        !(patterns_match(wanted, name) || patterns_match(wanted, feed->at->name) ||
          patterns_match(wanted, feed->program->plain)))
        return;
    const uint32_t rings = feed->identity->shape.ring_count;
    subscription_t *const subscription = xcalloc(1, sizeof *subscription + rings * sizeof(gap_t));
    *subscription = (subscription_t){reader, feed->subscriptions, true, true, true, 0, 0, 0, ""};
    subscription->ending_length = (size_t)snprintf(subscription->ending, ENDING_BYTES, ",\"run\":\"%s\"}\n", name);
    /* What came before it joined is a gap too, so that its stream adds up. */
    for (uint32_t i = 0; i < rings && !reader->filter.selects_events; i++)
        subscription->gaps[i] = (gap_t){0, feed->at->cursors[i].seq, feed->at->cursors[i].last_ts};
    feed->subscriptions = subscription;
}

void live_add_reader(live_t *live, reader_t *reader)
{
    reader->next = live->readers;
    live->readers = reader;
    live->reader_count++;
    for (feed_t *feed = live->feeds; feed; feed = feed->next)
        subscribe(feed, reader);
}

void live_remove_reader(live_t *live, reader_t *reader)
{
    for (feed_t *feed = live->feeds; feed; feed = feed->next) {
        subscription_t **link = &feed->subscriptions;
        while (*link && (*link)->reader != reader)
            link = &(*link)->next;
        subscription_t *const found = *link;
        *link = found ? found->next : NULL;
        free(found);
    }
    reader_t **link = &live->readers;
    while (*link != reader)
        link = &(*link)->next;
    *link = reader->next;
    live->reader_count--;
}

uint64_t live_readers_of(const live_t *live, uid_t uid)
{
    uint64_t count = 0;
    for (const reader_t *reader = live->readers; reader; reader = reader->next)
        count += reader->peer.uid == uid;
    return count;
}

void live_flush(live_t *live)
{
    for (const feed_t *feed = live->readers ? live->feeds : NULL; feed; feed = feed->next)
        for (subscription_t *subscription = feed->subscriptions; subscription; subscription = subscription->next)
            if (has_recovered(subscription))
                settle(feed, subscription);
    for (reader_t *reader = live->readers; reader; reader = reader->next) {
        if (reader->untold && has_room(reader)) {
            char line[96];
            snprintf(line, sizeof line, "{\"type\":\"lost\",\"name\":\"reader\",\"arg\":%" PRIu64 "}", reader->untold);
            outbox_put_line(reader->outbox, line);
            reader->untold = 0;
        }
        outbox_send(reader->outbox);
    }
}

void feed_open(feed_t *feed)
{
    live_t *const live = feed->live;
    feed->next = live->feeds;
    live->feeds = feed;
    for (reader_t *reader = live->readers; reader; reader = reader->next)
        subscribe(feed, reader);
}

static void miss(live_t *live, subscription_t *subscription, const event_t *events, size_t count)
{
    if (!subscription->limit_at_stall)
        subscription->limit_at_stall = subscription->reader->outbox->queued;
    for (const event_t *event = events; event < events + count; event++) {
        if (!event_has_seq(event) || !filter_passes(&subscription->reader->filter, event))
            continue;
        gap_t *const gap = &subscription->gaps[event->core];
        const uint64_t missed = event->type == TT_LOST ? event->arg : 1;
        *gap = (gap_t){gap->count ? gap->first_seq : event->seq, gap->count + missed, event->ts};
        subscription->owes_gaps = true;
        live->missed += missed;
    }
}

void feed_publish(feed_t *feed, const event_t *events, size_t count, const char *const *json_lines)
{
    /* Settling encodes lines of its own, so it comes first. */
    bool wanted = false;
    for (subscription_t *subscription = feed->subscriptions; subscription; subscription = subscription->next) {
        if (has_recovered(subscription))
            settle(feed, subscription);
        else
            miss(feed->live, subscription, events, count);
        wanted |= !subscription->limit_at_stall;
    }
    const char *const *const lines = json_lines || !wanted ? json_lines : encode_lines(feed, events, count);
    for (subscription_t *subscription = feed->subscriptions; wanted && subscription; subscription = subscription->next)
        for (size_t i = 0; !subscription->limit_at_stall && i < count; i++)
            if (filter_passes(&subscription->reader->filter, &events[i]))
                send_line(feed, subscription, &events[i], &lines[i]);
}

void feed_revise(feed_t *feed)
{
    for (subscription_t *subscription = feed->subscriptions; subscription; subscription = subscription->next)
        subscription->owes_info = true;
}

static void say_last_words(const feed_t *feed, subscription_t *subscription, const event_t *last)
{
    reader_t *const reader = subscription->reader;
    if (reader->outbox->queued < MOST_QUEUED + LAST_WORDS_BYTES &&
        (has_room(reader) || reader->outbox->all->queued < MOST_QUEUED_IN_ALL + 16 * LAST_WORDS_BYTES)) {
        settle(feed, subscription);
        if (last) {
            event_t line = *last;
            line.arg = subscription->lost;
            send_event(feed, subscription, &line);
        }
    }
    for (uint32_t i = 0; i < feed->identity->shape.ring_count; i++)
        reader->untold += subscription->gaps[i].count;
}

void feed_close(feed_t *feed, const event_t *last)
{
    while (feed->subscriptions) {
        subscription_t *const subscription = feed->subscriptions;
        feed->subscriptions = subscription->next;
        say_last_words(feed, subscription, last);
        free(subscription);
    }
    for (feed_t **link = &feed->live->feeds; *link; link = &(*link)->next)
        if (*link == feed) {
            *link = feed->next;
            return;
        }
}
