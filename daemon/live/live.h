/* The live stream: each run has a feed, and each reader a subscription to the feeds that it wants and may see. A reader
 * never holds anything up. When its queue is full it misses events, and is told of them once it has room again. */
#ifndef TT_DAEMON_LIVE_H
#define TT_DAEMON_LIVE_H

#include "daemon/encode/wall.h"
#include "daemon/io/peer.h"
#include "daemon/live/filter.h"
#include "daemon/live/outbox.h"
#include "daemon/source/checkpoint.h"

/* The most `room` that one call's events may have been taken for. */
#define FEED_CHUNK_BYTES ((size_t)256 << 10)

typedef struct reader {
    peer_t peer;
    outbox_t *outbox;
    filter_t filter;
    uint64_t untold; /* missed events of runs that ended while it was stuck */
    struct reader *next;
} reader_t;

typedef struct subscription subscription_t;
typedef struct live live_t;

typedef struct feed {
    /* Set by the owner. */
    live_t *live;
    uid_t uid;
    const char *user;
    const label_t *program;
    const tt_identity_t *identity;
    const checkpoint_t *at;
    const columns_t *columns;
    char *(*describe)(void *owner); /* run.json's content on one line, to free */
    void *owner;

    subscription_t *subscriptions;
    struct feed *next;
} feed_t;

struct live {
    const options_t *options;
    reader_t *readers;
    feed_t *feeds;
    outboxes_t outboxes;
    uint64_t reader_count, missed;
    encoder_t *encoder;
    wall_t wall;
    const char *lines[EVENT_CHUNK + 1]; /* into `text`: the events last encoded */
    char *text;
};

void live_init(live_t *live, const options_t *options, io_t *io);

/* Neither may be called between taking events and publishing them. */
void live_add_reader(live_t *live, reader_t *reader);
void live_remove_reader(live_t *live, reader_t *reader);

uint64_t live_readers_of(const live_t *live, uid_t uid);

/* Tells readers that have room again what they missed, and sends what is queued. */
void live_flush(live_t *live);

void feed_open(feed_t *feed);

/* What `peer` calls the run: its folder's name, after its user's where that is another folder. */
void feed_name_for(const feed_t *feed, const peer_t *peer, char *name, size_t size);

/* `json_lines` is as from encode_events(), or NULL. */
void feed_publish(feed_t *feed, const event_t *events, size_t count, const char *const *json_lines);

void feed_revise(feed_t *feed);

/* `last` is the run_end line, or NULL for a run that a successor may continue. */
void feed_close(feed_t *feed, const event_t *last);

#endif
