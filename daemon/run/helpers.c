#include "daemon/run/helpers.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/source/slice.h"

#include <sched.h>

#define LEAST_BACKLOG 8192
#define MOST_AUTO_THREADS 16
#define CPUS_PER_THREAD 4
#define DISK_MEMORY_NS (50 * TT_NS_PER_MS) /* threads do not help a run that waits for the disk */
#define SHARE_EVENTS 8192u
#define SHARE_TEXT_BYTES (UINT32_C(1) << 20)
#define ROUND_EVENTS (UINT64_C(1) << 17)

struct share {
    slice_t slice;
    encoder_t *encoder;
    char *text[TT_TEXT_FORMATS];
    event_t *events; /* all that it took, or those that anyone still needs */
    lines_t lines;
};

typedef struct {
    helpers_t *helpers;
    run_t *run;
    slicing_t slicing;
    uint32_t formats;
    uint64_t needed_types, most_rows;
    uint64_t bytes_left;
    size_t taken;
} shift_t;

void helpers_init(helpers_t *helpers, const options_t *options)
{
    cpu_set_t allowed[TT_MAX_RINGS / CPU_SETSIZE];
    const uint64_t cpus =
        sched_getaffinity(0, sizeof allowed, allowed) == 0 ? (uint64_t)CPU_COUNT_S(sizeof allowed, allowed) : 1;
    const uint64_t fitting = min_u64(min_u64(cpus, MOST_AUTO_THREADS), max_u64(2, cpus / CPUS_PER_THREAD));
    *helpers = (helpers_t){.is_asked_for = options->threads != 0};
    crew_init(&helpers->crew, (uint32_t)(options->threads ? options->threads : fitting));
}

bool helpers_are_due(const helpers_t *helpers, const run_t *run, uint64_t backlog, uint64_t now_ns)
{
    if (helpers->crew.wanted < 2 || backlog < LEAST_BACKLOG || run->feed.subscriptions)
        return false;
    return helpers->is_asked_for || (now_ns >= run->awaited_disk_ns + DISK_MEMORY_NS && drain_is_behind(&run->drain));
}

static share_t *share_for(const shift_t *shift, size_t job)
{
    return &shift->helpers->shares[job % crew_ahead(&shift->helpers->crew)];
}

static void equip(share_t *share)
{
    share->encoder = encoder_new();
    share->events = xcalloc(SHARE_EVENTS, sizeof *share->events);
    for (size_t format = 0; format < TT_TEXT_FORMATS; format++)
        share->text[format] = xcalloc(1, SHARE_TEXT_BYTES);
}

static size_t keep_needed(event_t *events, size_t count, uint64_t types)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (types >> events[i].type & 1)
            events[kept++] = events[i];
    return kept;
}

static void work(void *owner, size_t job)
{
    const shift_t *const shift = owner;
    share_t *const share = share_for(shift, job);
    if (!share->encoder)
        equip(share);
    drain_t *const drain = &share->slice.drain;
    slice_begin(&share->slice, &shift->slicing, job);
    lines_t lines = {.events = share->events};
    output_t end = {0};
    EACH_TEXT_FORMAT_IN(shift->formats, format)
    {
        lines.text[format] = end.at[format] = share->text[format];
    }
    size_t room = SHARE_TEXT_BYTES;
    while (drain_has_events(drain) && room >= EVENT_MOST_BYTES && lines.rows + EVENT_CHUNK <= shift->most_rows &&
           !labels_are_many(&drain->labels)) {
        event_t *const events = share->events + lines.count;
        const size_t count = drain_merge(drain, events, room);
        encode_events(share->encoder, &shift->run->columns, events, count, &end, NULL);
        filed_count_events(&lines.counted, events, count, LOST_RING);
        lines.count += shift->needed_types == UINT64_MAX ? count : keep_needed(events, count, shift->needed_types);
        lines.rows += count;
        EACH_TEXT_FORMAT_IN(shift->formats, format)
        {
            lines.length[format] = (size_t)(end.at[format] - lines.text[format]);
            room = min_u64(room, SHARE_TEXT_BYTES - lines.length[format]);
        }
    }
    lines.label_bytes = labels_text_bytes(&drain->labels);
    share->lines = lines;
}

/* How many more slices like this one the round has room for. */
static uint64_t room_for(const shift_t *shift, const lines_t *lines)
{
    const uint64_t bytes = lines->length[TT_FORMAT_CSV] + lines->length[TT_FORMAT_JSONL] + lines->rows;
    return min_u64(sink_times_fit(&shift->run->sink, lines), shift->bytes_left / (bytes + 1));
}

static size_t finish(void *owner, size_t job)
{
    shift_t *const shift = owner;
    run_t *const run = shift->run;
    const share_t *const share = share_for(shift, job);
    const lines_t *const lines = &share->lines;
    if (lines->rows > run->usual_slice.rows / 2) {
        run->usual_slice = *lines;
        run->usual_slice_at = run->at->filed.written;
    }
    if (!lines->rows || !slice_follows(&share->slice, &run->drain) || !room_for(shift, lines))
        return 0;
    const uint64_t before = run->at->filed.bytes;
    slice_accept(&share->slice, &run->drain);
    sink_write_lines(&run->sink, lines);
    watch_events(&run->watch, lines->events, lines->count);
    shift->bytes_left = elapsed(run->at->filed.bytes - before, shift->bytes_left);
    shift->taken += lines->rows;
    return shift->taken >= ROUND_EVENTS ? 0 : min_u64(shift->slicing.count, job + 1 + room_for(shift, lines));
}

size_t helpers_drain(helpers_t *helpers, run_t *run, uint64_t most_bytes)
{
    const uint32_t formats = run->at->filed.formats;
    const bool has_parquet = formats >> TT_FORMAT_PARQUET & 1;
    shift_t shift = {.helpers = helpers,
                     .run = run,
                     .formats = formats,
                     .most_rows = has_parquet ? COLUMN_MOST_AT_ONCE : SHARE_EVENTS,
                     .needed_types = has_parquet ? UINT64_MAX : watch_types(&run->watch),
                     .bytes_left = most_bytes};
    /* Or a slice that is too large would rule out every round that could show a smaller one. */
    if (elapsed(run->usual_slice_at, run->at->filed.written) > 2 * ROUND_EVENTS)
        run->usual_slice = (lines_t){0};
    const uint64_t room = room_for(&shift, &run->usual_slice);
    if (room < 2)
        return 0;
    if (!helpers->shares)
        helpers->shares = xcalloc(crew_ahead(&helpers->crew), sizeof *helpers->shares);
    shift.slicing = slicing_plan(&run->drain, shift.most_rows / 2);
    if (shift.slicing.count >= 2) {
        crew_run(&helpers->crew, (round_t){work, finish, &shift, min_u64(shift.slicing.count, room)});
        drain_resume(&run->drain);
    }
    slicing_free(&shift.slicing);
    helpers->events += shift.taken;
    return shift.taken ? shift.taken : SIZE_MAX;
}

void helpers_forget(helpers_t *helpers, const run_t *run)
{
    for (size_t i = 0; helpers->shares && i < crew_ahead(&helpers->crew); i++)
        if (helpers->shares[i].slice.drain.source == &run->source)
            slice_free(&helpers->shares[i].slice);
}
