/* ring_walk SEED: the library writes and the collector's drain reads, in random turns, with commits and with restarts
 * from the last checkpoint. Every line must be what a plain list of the events says. */
#include "daemon/source/drain.h"
#include "tests/check.h"
#include "tests/faults/chance.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#define TURNS 3000
#define MOST_BURST 100
#define MOST_CPUS 4
#define DROPPED UINT64_MAX

typedef struct {
    uint32_t cpu;
    uint64_t count, next_seq, last_ts;
    uint64_t args[TURNS * MOST_BURST]; /* by seq */
} list_t;

static list_t lists[MOST_CPUS];
static size_t list_count;
static source_t source;
static checkpoint_t *at;
static drain_t drain;
static const steal_t steal;
static uint64_t emitted, events_read, losses_read;

static int own_segment(void)
{
    for (int fd = 0;; fd++) {
        CHECK(fd < 1024);
        if (fcntl(fd, F_GET_SEALS) > F_SEAL_SEAL)
            return dup(fd);
    }
}

static void emit_burst(void)
{
    list_t *const list = &lists[below(list_count)];
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(list->cpu, &only);
    CHECK(sched_setaffinity(0, sizeof only, &only) == 0);
    const tt_ring_t *const ring = &source.rings[list->cpu];
    const tt_shape_t shape = source.identity.shape;
    for (uint64_t left = below(MOST_BURST); left; left--) {
        const uint64_t room = (shape.ring_bytes - (ring->head - ring->tail)) / shape.record_bytes;
        list->args[list->count++] = room > tt_ring_owes_gap(ring) ? emitted : DROPPED;
        tt_event(TT_MARK, emitted + 1, ~emitted, 0, NULL, emitted);
        emitted++;
    }
}

static void check_line(const event_t *event, uint64_t *least_arg)
{
    list_t *list = lists;
    for (; list->cpu != event->core; list++)
        CHECK(list + 1 < lists + list_count);
    CHECK(event->ts >= list->last_ts);
    list->last_ts = event->ts;
    if (event->type == TT_HOST_STEAL)
        return;
    CHECK_EQ(event->seq, list->next_seq);
    for (uint64_t i = 0; i < (event->type == TT_LOST ? event->arg : 1); i++) {
        CHECK(list->next_seq < list->count);
        CHECK_EQ(list->args[list->next_seq++], event->type == TT_LOST ? DROPPED : event->arg);
    }
    if (event->type == TT_LOST) {
        losses_read++;
        return;
    }
    CHECK(event->type == TT_MARK && event->vp == event->arg + 1 && event->unit == ~event->arg);
    CHECK(event->arg >= *least_arg); /* merged across the rings */
    *least_arg = event->arg;
    events_read++;
}

static void read_some(uint64_t chunks)
{
    uint64_t least_arg = 0;
    drain_begin(&drain, UINT64_MAX, false);
    for (; chunks && !drain_is_complete(&drain); chunks--) {
        event_t events[EVENT_CHUNK];
        const size_t count = drain_take(&drain, events, EVENT_MOST_BYTES + below(60) * EVENT_FIXED_BYTES);
        for (size_t i = 0; i < count; i++)
            check_line(&events[i], &least_arg);
    }
    drain_end(&drain);
    CHECK(!drain.fault);
}

static void restart(void)
{
    if (at)
        drain_free(&drain);
    free(at);
    at = checkpoint_load(&source);
    drain_init(&drain, &source, at, &steal);
    for (list_t *list = lists; list < lists + list_count; list++) {
        list->next_seq = at->cursors[list->cpu].seq;
        list->last_ts = at->cursors[list->cpu].last_ts;
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    srand48(strtol(argv[1], NULL, 10));
    CHECK(!source_open(&source, own_segment(), UINT64_MAX));
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (uint32_t cpu = 0; cpu + 1 < source.identity.shape.ring_count && list_count < MOST_CPUS; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            lists[list_count++].cpu = cpu;
    CHECK(list_count > 0);
    restart();
    for (int turn = 0; turn < TURNS; turn++) {
        const uint64_t choice = below(20);
        if (choice < 7)
            emit_burst();
        else if (choice < 14)
            read_some(below(6));
        else if (choice < 19)
            checkpoint_commit(&source, at);
        else
            restart();
    }
    read_some(UINT64_MAX);
    for (const list_t *list = lists; list < lists + list_count; list++)
        CHECK_EQ(list->next_seq, list->count);
    CHECK(events_read > 1000 && losses_read > 10);
    return 0;
}
