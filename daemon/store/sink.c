#include "daemon/store/sink_private.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/io/log.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FLUSH_AFTER_NS (40 * TT_NS_PER_MS)
#define GROUP_AFTER_NS TT_NS_PER_S /* since each row group costs over a kilobyte */
#define RETRY_AFTER_NS (250 * TT_NS_PER_MS)
#define BUSY_BYTES (100u << 10)
#define RINGS_IN_SMALL_BUFFER 256 /* whose `lost` lines fit one */
#define PARTS_IN_CAP 20           /* of one format, so that --max-disk has small pieces to remove */

void sink_commit(sink_t *sink)
{
    checkpoint_copy(sink->source, sink->safe, sink->now);
    if (!sink->is_suspending)
        checkpoint_commit(sink->source, sink->safe);
}

void sink_fail(sink_t *sink, int error)
{
    if (!sink->error)
        log_warning("cannot write %s: %s. Its events are counted as lost until writing works again.", sink->now->name,
                    strerror(error));
    sink->store->errors++;
    sink->error = sink->store->last_error = error;
    sink->retry_ns = tt_host_ns() + RETRY_AFTER_NS;
}

void sink_drop_batch(sink_t *sink, bool part_is_gone)
{
    buffer_give_back(&sink->store->buffers, &sink->filling.buffer);
    sink->store->captured_bytes -= sink->groups.most_bytes;
    groups_roll_back(&sink->groups, part_is_gone);
}

/* All formats go back together, so that they hold the same events. The rings do not: the live stream has had those
 * events, and the program needs the room. */
static void roll_back(sink_t *sink)
{
    sink_drop_batch(sink, false);
    sink->now->filed = sink->safe->filed;
    for (uint32_t i = 0; i < ring_count(sink); i++)
        sink->now->cursors[i].filed = sink->safe->cursors[i].filed;
    EACH_FORMAT(sink, format)
    {
        if (ftruncate(sink->files[format].fd, (off_t)*filed_size(&sink->now->filed, format)) != 0)
            file_close(&sink->files[format]); /* opening it again makes the cut */
    }
    sink_commit(sink);
}

static void write_ended(void *owner, int error)
{
    sink_t *const sink = owner;
    sink->write_error = error ? error : sink->write_error;
    if (--sink->writes_pending)
        return;
    buffer_give_back(&sink->store->buffers, &sink->flying.buffer);
    sink->changed = true;
    if (sink->write_error) {
        sink_fail(sink, sink->write_error);
        roll_back(sink);
        return;
    }
    if (sink->error)
        log_note("writing %s works again", sink->now->name);
    sink->error = 0;
    sink->store->written_bytes += sink->in_flight->filed.bytes - sink->safe->filed.bytes;
    groups_commit(&sink->groups);
    checkpoint_copy(sink->source, sink->safe, sink->in_flight);
    if (!sink->is_suspending)
        checkpoint_commit(sink->source, sink->safe);
}

void sink_init(sink_t *sink, store_t *store, source_t *source, checkpoint_t *now, const columns_t *columns,
               const label_t *program)
{
    *sink =
        (sink_t){.store = store, .source = source, .now = now, .columns = columns, .program = program, .folder = -1};
    sink->in_flight = xcalloc(1, TT_CHECKPOINT_BYTES(ring_count(sink)));
    sink->safe = xcalloc(1, TT_CHECKPOINT_BYTES(ring_count(sink)));
    checkpoint_copy(source, sink->safe, now);
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++)
        file_init(&sink->files[format], &store->disk, write_ended, sink);
    sink->files[TT_FORMAT_PARQUET].is_cached = true; /* its few bytes cost the cache little */
}

void sink_free(sink_t *sink)
{
    sink_close_files(sink);
    if (sink->folder >= 0)
        close(sink->folder);
    buffer_give_back(&sink->store->buffers, &sink->filling.buffer);
    groups_free(&sink->groups);
    free(sink->in_flight);
    free(sink->safe);
}

static uint64_t part_room(const sink_t *sink)
{
    const options_t *const options = sink->store->options;
    const uint64_t *const size = sink->now->filed.size;
    const uint64_t larger =
        max_u64(max_u64(size[TT_FORMAT_CSV], size[TT_FORMAT_JSONL]), groups_part_size(&sink->groups));
    const uint64_t share = options->max_disk / PARTS_IN_CAP;
    const uint64_t most =
        share && (!options->rotate_bytes || share < options->rotate_bytes) ? share : options->rotate_bytes;
    return !most ? UINT32_MAX : elapsed(larger, most);
}

static bool part_is_over(const sink_t *sink, uint64_t now_ns)
{
    const options_t *const options = sink->store->options;
    const uint64_t began = sink->now->filed.part_began_ns;
    return began && (sink->must_rotate || !part_room(sink) || groups_are_many(&sink->groups) ||
                     (options->rotate_ns && now_ns > began && now_ns - began >= options->rotate_ns));
}

static void count_bytes(sink_t *sink, const output_t *before)
{
    EACH_TEXT_FORMAT(sink, format)
    {
        const uint64_t bytes = (uint64_t)(sink->filling.end.at[format] - before->at[format]);
        sink->now->filed.size[format] += bytes;
        sink->now->filed.bytes += bytes;
        sink->store->captured_bytes += bytes;
    }
}

/* A row group's size is known only at its end. Until then the bounds on the output count the most that it can be. */
static void recount_group(sink_t *sink, uint64_t counted, uint64_t bytes)
{
    sink->now->filed.bytes += bytes - counted;
    sink->store->captured_bytes += bytes - counted;
}

static void add_rows(sink_t *sink, const event_t *events, size_t count)
{
    const uint64_t counted = sink->groups.most_bytes;
    groups_add(&sink->groups, events, count);
    recount_group(sink, counted, sink->groups.most_bytes);
}

static void end_group(sink_t *sink)
{
    const uint64_t counted = sink->groups.most_bytes;
    recount_group(sink, counted, groups_encode(&sink->groups, sink->now->filed.state != RUN_RUNNING));
    sink->now->filed.parquet_size += sink->groups.flying.count;
}

static void add_lines(sink_t *sink, const event_t *events, size_t count, const char **json_lines, lost_place_t place)
{
    const output_t before = sink->filling.end;
    encode_events(sink->store->encoder, sink->columns, events, count, &sink->filling.end, json_lines);
    count_bytes(sink, &before);
    if (has_parquet(sink))
        add_rows(sink, events, count);
    filed_count_events(&sink->now->filed, events, count, place);
}

static void tell_gaps(sink_t *sink)
{
    const lost_place_t place = sink->is_cut_off && !sink->error ? LOST_RETENTION : LOST_DISK;
    event_t *gaps = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < ring_count(sink); i++) {
        const cursor_t *const cursor = &sink->now->cursors[i];
        if (cursor->filed == cursor->seq)
            continue;
        gaps = gaps ? gaps : xcalloc(ring_count(sink), sizeof *gaps);
        gaps[count++] = event_lost(place, i, cursor->filed, cursor->seq - cursor->filed, cursor->last_ts);
    }
    if (gaps) {
        events_sort_by_time(gaps, count);
        add_lines(sink, gaps, count, NULL, place);
    }
    free(gaps);
}

/* Events that were taken while this batch was filling are in it. */
static void mark_filed(sink_t *sink)
{
    for (uint32_t i = 0; i < ring_count(sink); i++)
        sink->now->cursors[i].filed = sink->now->cursors[i].seq;
}

static void open_batch(sink_t *sink, uint64_t now_ns, bool is_big)
{
    const uint32_t texts = sink->now->filed.formats & ~(1u << TT_FORMAT_PARQUET);
    const buffer_wish_t wish = !texts                                     ? BUFFER_SMALL
                               : ring_count(sink) > RINGS_IN_SMALL_BUFFER ? BUFFER_LARGE
                               : is_big                                   ? BUFFER_LARGE_IF_FREE
                                                                          : BUFFER_SMALL;
    batch_t *const batch = &sink->filling;
    filed_t *const filed = &sink->now->filed;
    *batch = (batch_t){.buffer = buffer_take(&sink->store->buffers, wish), .opened_ns = now_ns};
    /* A JSON line is about twice as long as its CSV line. */
    const size_t eighths = texts == 1u << TT_FORMAT_CSV ? 8 : texts & 1u << TT_FORMAT_CSV ? 3 : 0;
    const size_t bounds[] = {0, batch->buffer.size / 8 * eighths, batch->buffer.size};
    EACH_TEXT_FORMAT(sink, format)
    {
        batch->start[format] = batch->buffer.memory + bounds[format] + filed->size[format] % FILE_BLOCK;
        batch->limit[format] = batch->buffer.memory + bounds[format + 1];
        batch->end.at[format] = batch->start[format];
    }
    if (batch->start[TT_FORMAT_CSV] && filed->size[TT_FORMAT_CSV] == 0) {
        const output_t before = batch->end;
        batch->end.at[TT_FORMAT_CSV] = encode_csv_heading(sink->columns, batch->start[TT_FORMAT_CSV]);
        count_bytes(sink, &before);
    }
    if (!filed->began)
        add_lines(sink, &(event_t){.type = TT_RUN_START, .core = EVENT_NO_CORE, .name = sink->program}, 1, NULL, 0);
    filed->began = true;
    filed->part_began_ns = filed->part_began_ns ? filed->part_began_ns : now_ns;
    sink->owes_files = false;
    tell_gaps(sink);
}

static void start_writing(sink_t *sink)
{
    mark_filed(sink);
    if (has_parquet(sink))
        end_group(sink);
    checkpoint_copy(sink->source, sink->in_flight, sink->now);
    sink->flying = sink->filling;
    sink->filling.buffer.memory = NULL;
    sink->write_error = 0;
    sink->is_busy = sink->now->filed.bytes - sink->safe->filed.bytes >= BUSY_BYTES;
    sink->writes_pending = 1;
    EACH_FORMAT(sink, format)
    {
        const char *const data =
            format == TT_FORMAT_PARQUET ? (const char *)sink->groups.flying.items : sink->flying.start[format];
        const uint64_t offset = *filed_size(&sink->safe->filed, format);
        const uint64_t length = *filed_size(&sink->now->filed, format) - offset;
        sink->writes_pending += length > 0;
        if (length)
            file_append(&sink->files[format], data, length, offset);
    }
    write_ended(sink, 0);
}

static size_t batch_room(const sink_t *sink)
{
    /* Bounds on the files may be passed by one line, but the buffer's may not. */
    uint64_t room = part_room(sink) < store_room(sink->store) / 2 ? part_room(sink) : (store_room(sink->store) + 1) / 2;
    room = room ? room + EVENT_MOST_BYTES : 0;
    /* A row group leaves half of --max-size to other runs, which must not find it used up by a mere estimate. */
    if (has_parquet(sink) &&
        (parquet_encoder_is_full(&sink->groups.table->encoder) || sink->groups.most_bytes > store_room(sink->store)))
        return 0;
    EACH_TEXT_FORMAT(sink, format)
    {
        const uint64_t left = (uint64_t)(sink->filling.limit[format] - sink->filling.end.at[format]);
        room = min_u64(left, room);
    }
    return room >= EVENT_MOST_BYTES ? room : 0;
}

static bool is_letting_go(const sink_t *sink, uint64_t now_ns)
{
    return !sink->now->filed.formats || sink->folder < 0 || (sink->error && now_ns < sink->retry_ns) ||
           store_is_full(sink->store);
}

size_t sink_room(sink_t *sink, uint64_t now_ns, bool many_wait)
{
    const size_t room = sink->filling.buffer.memory ? batch_room(sink) : 0;
    if (room)
        return room;
    sink_flush(sink, now_ns, sink->filling.buffer.memory != NULL);
    const bool needs_quiet = sink->error || is_letting_go(sink, now_ns) || part_is_over(sink, now_ns);
    if (sink->filling.buffer.memory || (needs_quiet && sink->writes_pending))
        return 0;
    if (part_is_over(sink, now_ns))
        sink_verify(sink);
    if (is_letting_go(sink, now_ns)) {
        sink->is_cut_off |= store_is_full(sink->store);
        return SIZE_MAX;
    }
    int error = part_is_over(sink, now_ns) ? sink_rotate(sink) : 0;
    error = error ? error : sink_open_files(sink);
    if (error) {
        sink_fail(sink, error);
        return SIZE_MAX;
    }
    open_batch(sink, now_ns, many_wait || sink->is_busy);
    /* Its opening lines alone may have reached a bound. It must take an event, or no part ever would. */
    return batch_room(sink) ? batch_room(sink) : EVENT_MOST_BYTES;
}

bool sink_write(sink_t *sink, const event_t *events, size_t count, const char **json_lines)
{
    if (!sink->now->filed.formats)
        filed_count_events(&sink->now->filed, events, count, LOST_RING);
    if (!sink->filling.buffer.memory)
        return false;
    add_lines(sink, events, count, json_lines, LOST_RING);
    return json_lines && sink->filling.end.at[TT_FORMAT_JSONL];
}

uint64_t sink_times_fit(const sink_t *sink, const lines_t *lines)
{
    if (!sink->now->filed.formats)
        return UINT32_MAX;
    if (!sink->filling.buffer.memory || !batch_room(sink))
        return 0;
    const uint64_t longest = max_u64(max_u64(lines->length[TT_FORMAT_CSV], lines->length[TT_FORMAT_JSONL]),
                                     has_parquet(sink) ? lines->rows * TT_RECORD_NARROW + lines->label_bytes : 0);
    uint64_t times = min_u64(part_room(sink), store_room(sink->store) / TT_FORMAT_COUNT) / (longest + 1);
    EACH_TEXT_FORMAT(sink, format)
    {
        const uint64_t left = (uint64_t)(sink->filling.limit[format] - sink->filling.end.at[format]);
        times = min_u64(times, left / (lines->length[format] + 1));
    }
    if (has_parquet(sink))
        times = min_u64(times, (PARQUET_GROUP_ROWS - sink->groups.table->encoder.rows) / (lines->rows + 1));
    return times;
}

void sink_write_lines(sink_t *sink, const lines_t *lines)
{
    const output_t before = sink->filling.end;
    EACH_TEXT_FORMAT(sink, format)
    {
        sink->filling.end.at[format] = mempcpy(before.at[format], lines->text[format], lines->length[format]);
    }
    count_bytes(sink, &before);
    if (has_parquet(sink))
        add_rows(sink, lines->events, lines->count);
    sink->now->filed.written += lines->counted.written;
    sink->now->filed.lost[LOST_RING] += lines->counted.lost[LOST_RING];
}

/* Of the fullest ring: what we have taken but not yet given back. */
static uint64_t held_bytes(const sink_t *sink)
{
    uint64_t most = 0;
    for (uint32_t i = 0; i < ring_count(sink); i++) {
        const cursor_t *const now = &sink->now->cursors[i], *const safe = &sink->safe->cursors[i];
        const uint64_t held = now->tail - safe->tail + (now->seq != safe->seq);
        most = max_u64(held, most);
    }
    return most;
}

uint64_t sink_deadline(const sink_t *sink)
{
    if (!sink->filling.buffer.memory || sink->writes_pending)
        return UINT64_MAX;
    const uint64_t opened_ns = sink->filling.opened_ns, age = sink->store->options->rotate_ns;
    const bool can_wait = has_parquet(sink) && !sink->must_rotate && !sink->error;
    const uint64_t part_left = age ? elapsed(elapsed(sink->now->filed.part_began_ns, opened_ns), age) : UINT64_MAX;
    return opened_ns + max_u64(FLUSH_AFTER_NS, can_wait ? min_u64(GROUP_AFTER_NS, part_left) : 0);
}

void sink_flush(sink_t *sink, uint64_t now_ns, bool at_once)
{
    if (sink->writes_pending)
        return;
    const uint64_t held = held_bytes(sink);
    if (sink->filling.buffer.memory) {
        if (at_once || now_ns >= sink_deadline(sink) || held >= sink->source->identity.shape.ring_bytes / 4)
            start_writing(sink);
    } else if (held) {
        if (!sink->now->filed.formats)
            mark_filed(sink);
        sink_commit(sink);
    }
}

bool sink_is_idle(const sink_t *sink)
{
    return !sink->writes_pending && !sink->filling.buffer.memory;
}

bool sink_awaits_loop(const sink_t *sink, uint64_t loop_ns)
{
    bool awaits = false;
    EACH_FORMAT(sink, format)
    {
        awaits |= file_awaits_loop(&sink->files[format], loop_ns);
    }
    return awaits;
}

void sink_end(sink_t *sink, event_t last, run_outcome_t state, bool resumable)
{
    sink->is_suspending = resumable;
    const int error = sink_open_files(sink);
    if (error) {
        sink_fail(sink, error);
        return;
    }
    open_batch(sink, tt_host_ns(), false);
    const filed_t kept = parts_kept(sink->now->filed, &sink->removed);
    last.arg = filed_lost(&kept);
    add_lines(sink, &last, 1, NULL, 0);
    sink->now->filed.state = state;
    start_writing(sink);
}
