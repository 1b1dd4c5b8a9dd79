#include "daemon/store/sink.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/io/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FLUSH_AFTER_NS (40 * TT_NS_PER_MS)
#define RETRY_AFTER_NS (250 * TT_NS_PER_MS)
#define BUSY_BYTES (100u << 10)
#define RINGS_IN_SMALL_BUFFER 256 /* whose `lost` lines fit one */
#define PARTS_IN_CAP 20           /* of one format, so that --max-disk has small pieces to remove */

#define EACH_FORMAT(sink, format)                                                                                      \
    for (tt_format_t format = 0; (format) < TT_FORMAT_COUNT; (format)++)                                               \
        if ((sink)->now->filed.formats >> (format)&1)

static uint32_t ring_count(const sink_t *sink)
{
    return sink->source->identity.shape.ring_count;
}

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

static void close_files(sink_t *sink)
{
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++)
        file_close(&sink->files[format]);
}

/* Both formats go back together, so that they hold the same events. The rings do not: the live stream has had those
 * events, and the program needs the room. */
static void roll_back(sink_t *sink)
{
    buffer_give_back(&sink->store->buffers, &sink->filling.buffer);
    sink->now->filed = sink->safe->filed;
    for (uint32_t i = 0; i < ring_count(sink); i++)
        sink->now->cursors[i].filed = sink->safe->cursors[i].filed;
    EACH_FORMAT(sink, format)
    {
        if (ftruncate(sink->files[format].fd, (off_t)sink->now->filed.size[format]) != 0)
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
}

void sink_free(sink_t *sink)
{
    close_files(sink);
    if (sink->folder >= 0)
        close(sink->folder);
    buffer_give_back(&sink->store->buffers, &sink->filling.buffer);
    free(sink->in_flight);
    free(sink->safe);
}

/* Goes back to the end of a closed part, or with NULL to before the first. */
static void forget_since(sink_t *sink, const checkpoint_t *ledger, uint32_t formats)
{
    close_files(sink);
    buffer_give_back(&sink->store->buffers, &sink->filling.buffer);
    filed_t *const filed = &sink->now->filed;
    *filed = ledger ? ledger->filed : (filed_t){0};
    filed->formats = formats;
    filed->part += ledger != NULL;
    filed->part_began_ns = filed->size[TT_FORMAT_CSV] = filed->size[TT_FORMAT_JSONL] = 0;
    sink->removed = ledger ? sink->removed : (removed_t){0};
    for (uint32_t i = 0; i < ring_count(sink); i++)
        sink->now->cursors[i].filed = ledger ? min_u64(ledger->cursors[i].filed, sink->now->cursors[i].seq) : 0;
    checkpoint_copy(sink->source, sink->safe, sink->now);
}

void sink_start_over(sink_t *sink, uint32_t formats)
{
    if (sink->folder >= 0)
        close(sink->folder);
    sink->folder = -1;
    forget_since(sink, NULL, formats);
}

static void name_parts(const sink_t *sink, tt_format_t format, char *open_name, char *closed_name)
{
    part_name(PART_OPEN, format, open_name);
    part_name(sink->now->filed.part, format, closed_name);
}

static bool part_is_closed(const sink_t *sink, tt_format_t format)
{
    char open_name[PART_NAME_BYTES], closed_name[PART_NAME_BYTES];
    name_parts(sink, format, open_name, closed_name);
    return faccessat(sink->folder, closed_name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool files_are_in_place(sink_t *sink)
{
    EACH_FORMAT(sink, format)
    {
        char name[PART_NAME_BYTES];
        part_name(PART_OPEN, format, name);
        file_t *const file = &sink->files[format];
        const uint64_t size = sink->safe->filed.size[format];
        const bool is_expected = file->fd >= 0 || (size && !part_is_closed(sink, format));
        if (is_expected && !file_is_in_place(file, sink->folder, name, size))
            return false;
    }
    return true;
}

void sink_verify(sink_t *sink)
{
    const uint32_t formats = sink->now->filed.formats;
    if (sink->folder < 0)
        return;
    if (folder_is_removed(sink->folder)) {
        log_warning("the folder of %s was removed: making it again. Its events so far count as lost.", sink->now->name);
        sink_start_over(sink, formats);
    } else if (!files_are_in_place(sink)) {
        log_warning("an event file of %s was removed or replaced: starting new ones. What they held counts as lost, "
                    "and what is left of them is now called detached.*",
                    sink->now->name);
        checkpoint_t *const ledger = parts_detach_open(sink->folder, sink->now->filed.part);
        forget_since(sink, ledger, formats);
        free(ledger);
    } else {
        return;
    }
    sink_commit(sink);
    sink->store->disturbed++;
    sink->is_disturbed = sink->owes_files = true;
}

/* Also finishes a rotation that was interrupted. */
static int rotate(sink_t *sink)
{
    const int error = parts_write_ledger(sink->folder, sink->now, ring_count(sink));
    if (error)
        return error;
    sink->must_rotate = false;
    close_files(sink);
    EACH_FORMAT(sink, format)
    {
        char open_name[PART_NAME_BYTES], closed_name[PART_NAME_BYTES];
        name_parts(sink, format, open_name, closed_name);
        if (!part_is_closed(sink, format) && renameat(sink->folder, open_name, sink->folder, closed_name) != 0 &&
            errno != ENOENT)
            return errno;
    }
    filed_t *const filed = &sink->now->filed;
    filed->part++;
    filed->part_began_ns = filed->size[TT_FORMAT_CSV] = filed->size[TT_FORMAT_JSONL] = 0;
    sink_commit(sink);
    return 0;
}

int sink_open_files(sink_t *sink)
{
    int error = 0;
    EACH_FORMAT(sink, format)
    {
        if (!error && sink->files[format].fd < 0 && part_is_closed(sink, format))
            error = rotate(sink);
    }
    EACH_FORMAT(sink, format)
    {
        char name[PART_NAME_BYTES], closed_name[PART_NAME_BYTES];
        name_parts(sink, format, name, closed_name);
        if (!error && sink->files[format].fd < 0)
            error = file_open(&sink->files[format], sink->folder, name, sink->now->filed.size[format]);
    }
    return error;
}

static uint64_t part_room(const sink_t *sink)
{
    const options_t *const options = sink->store->options;
    const uint64_t *const size = sink->now->filed.size;
    const uint64_t larger = max_u64(size[TT_FORMAT_CSV], size[TT_FORMAT_JSONL]);
    const uint64_t share = options->max_disk / PARTS_IN_CAP;
    const uint64_t most =
        share && (!options->rotate_bytes || share < options->rotate_bytes) ? share : options->rotate_bytes;
    return !most ? UINT32_MAX : elapsed(larger, most);
}

static bool part_is_over(const sink_t *sink, uint64_t now_ns)
{
    const options_t *const options = sink->store->options;
    const uint64_t began = sink->now->filed.part_began_ns;
    return began && (sink->must_rotate || !part_room(sink) ||
                     (options->rotate_ns && now_ns > began && now_ns - began >= options->rotate_ns));
}

static void count_bytes(sink_t *sink, const output_t *before)
{
    EACH_FORMAT(sink, format)
    {
        const uint64_t bytes = (uint64_t)(sink->filling.end.at[format] - before->at[format]);
        sink->now->filed.size[format] += bytes;
        sink->now->filed.bytes += bytes;
        sink->store->captured_bytes += bytes;
    }
}

static void count_events(filed_t *filed, const event_t *events, size_t count, lost_place_t place)
{
    uint64_t written = 0;
    for (const event_t *event = events; event < events + count; event++) {
        written += tt_type_is(event->type, TT_TRAIT_RECORDED);
        if (__builtin_expect(event->type == TT_LOST, 0))
            filed->lost[place] += event->arg;
    }
    filed->written += written;
}

static void add_lines(sink_t *sink, const event_t *events, size_t count, const char **json_lines, lost_place_t place)
{
    const output_t before = sink->filling.end;
    encode_events(sink->store->encoder, sink->columns, events, count, &sink->filling.end, json_lines);
    count_bytes(sink, &before);
    count_events(&sink->now->filed, events, count, place);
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
    const buffer_wish_t wish = ring_count(sink) > RINGS_IN_SMALL_BUFFER ? BUFFER_LARGE
                               : is_big                                 ? BUFFER_LARGE_IF_FREE
                                                                        : BUFFER_SMALL;
    batch_t *const batch = &sink->filling;
    filed_t *const filed = &sink->now->filed;
    *batch = (batch_t){.buffer = buffer_take(&sink->store->buffers, wish), .opened_ns = now_ns};
    /* A JSON line is about twice as long as its CSV line. */
    const size_t eighths = filed->formats == 1u << TT_FORMAT_CSV ? 8 : filed->formats & 1u << TT_FORMAT_CSV ? 3 : 0;
    const size_t bounds[] = {0, batch->buffer.size / 8 * eighths, batch->buffer.size};
    EACH_FORMAT(sink, format)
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
    checkpoint_copy(sink->source, sink->in_flight, sink->now);
    sink->flying = sink->filling;
    sink->filling.buffer.memory = NULL;
    sink->write_error = 0;
    sink->is_busy = sink->now->filed.bytes - sink->safe->filed.bytes >= BUSY_BYTES;
    sink->writes_pending = 1;
    EACH_FORMAT(sink, format)
    {
        const uint64_t length = (uint64_t)(sink->flying.end.at[format] - sink->flying.start[format]);
        sink->writes_pending += length > 0;
        if (length)
            file_append(&sink->files[format], sink->flying.start[format], length, sink->safe->filed.size[format]);
    }
    write_ended(sink, 0);
}

static size_t batch_room(const sink_t *sink)
{
    /* Bounds on the files may be passed by one line, but the buffer's may not. */
    uint64_t room = part_room(sink) < store_room(sink->store) / 2 ? part_room(sink) : (store_room(sink->store) + 1) / 2;
    room = room ? room + EVENT_MOST_BYTES : 0;
    EACH_FORMAT(sink, format)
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
    if (sink->filling.buffer.memory && batch_room(sink))
        return batch_room(sink);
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
    int error = part_is_over(sink, now_ns) ? rotate(sink) : 0;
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
        count_events(&sink->now->filed, events, count, LOST_RING);
    if (!sink->filling.buffer.memory)
        return false;
    add_lines(sink, events, count, json_lines, LOST_RING);
    return json_lines && sink->filling.end.at[TT_FORMAT_JSONL];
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
    return sink->filling.buffer.memory && !sink->writes_pending ? sink->filling.opened_ns + FLUSH_AFTER_NS : UINT64_MAX;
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

void sink_close_part(sink_t *sink)
{
    if (sink_is_idle(sink))
        sink_verify(sink);
    const uint64_t *const size = sink->now->filed.size;
    sink->must_rotate = size[TT_FORMAT_CSV] + size[TT_FORMAT_JSONL] > FILE_BLOCK;
    if (sink->must_rotate && sink_is_idle(sink) && rotate(sink) == 0)
        sink_open_files(sink); /* the next batch reports a failure of either */
}

static parts_t parts_of(const sink_t *sink)
{
    return (parts_t){sink->folder, sink->now->filed.formats, sink->columns, sink->program};
}

bool sink_has_closed_parts(const sink_t *sink)
{
    return sink->removed.parts < sink->safe->filed.part;
}

int sink_remove_parts(sink_t *sink, uint32_t last)
{
    const parts_t parts = parts_of(sink);
    return last < sink->safe->filed.part ? parts_remove(&parts, last, &sink->removed) : 0;
}

int sink_recall_removed(sink_t *sink)
{
    const parts_t parts = parts_of(sink);
    return parts_recall_removed(&parts, &sink->removed);
}
