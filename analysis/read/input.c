#include "analysis/read/input.h"

#include "analysis/read/bulk.h"
#include "analysis/read/clocks.h"
#include "analysis/read/descriptor.h"
#include "analysis/read/plan.h"
#include "analysis/read/resolve.h"
#include "analysis/read/review.h"
#include "analysis/read/skim.h"
#include "analysis/read/snapshot.h"
#include "base/alloc.h"
#include "base/heap.h"
#include "base/prefetch.h"

#include <pthread.h>

enum { PROGRESS_STEP = 1 << 14, MANY_SOURCES = 32, AHEAD_EVENTS = 16 };

/* Among many files, going to another for each event would miss the cache a dozen times, so each is decoded ahead. */
typedef struct {
    event_t *events;
    uint32_t next, count;
} ahead_t;

struct input {
    job_t job;
    sources_t sources;
    VECTOR(heap_entry_t) turns; /* the sources that have not ended, by a time that their next event cannot precede */
    ahead_t *ahead;             /* by source; NULL for a few, or with a stream */
    uint64_t events;
    int idle_ms;
    uint64_t complete_from;
    bool stream, said_idle, is_snapshot;

    /* A line of their own, since the thread that takes events reads them while the reader writes the rest. */
    _Alignas(64) VECTOR(const char *) names; /* by id; saves taking the lock */
    VECTOR(site_t *) views[VIEW_COUNT];      /* by site; likewise */
    resolver_t resolver;
    pthread_mutex_t lock;
};

static input_t *input_new(void)
{
    input_t *const input = xchecked(aligned_alloc(_Alignof(input_t), sizeof *input));
    *input = (input_t){.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    return input;
}

/* The lock is no part of the input's value, so a const input has one too. */
static input_t *lock(const input_t *input)
{
    pthread_mutex_lock(&((input_t *)input)->lock);
    return (input_t *)input;
}

static void unlock(input_t *const *input)
{
    pthread_mutex_unlock(&(*input)->lock);
}

/* Keeps input_fill() out until the end of the block. */
#define HOLD(input) __attribute__((cleanup(unlock), unused)) input_t *const held = lock(input)

/* A run that started within a snapshot's window lacks nothing. */
static void find_window(input_t *input, const run_t *run)
{
    const cJSON *const snapshot = snapshot_in(run->info);
    const uint64_t from = snapshot_window(snapshot).from;
    input->is_snapshot |= snapshot != NULL;
    if (from)
        input->complete_from = max_u64(input->complete_from, from + (uint64_t)run->offset_ns);
}

/* A run's files are not opened until the time axis reaches its start. */
static input_t *start(input_t *input)
{
    input->idle_ms = -1;
    for (size_t i = 0; i < input->sources.count; i++) {
        const source_t *const source = input->sources.items[i];
        if (source->run)
            find_window(input, &source->run->run);
        input->stream |= source->fd >= 0 && fd_is_stream(source->fd);
        VECTOR_PUSH(&input->turns, (heap_entry_t){source->run ? (uint64_t)source->run->run.offset_ns : 0, (uint32_t)i});
    }
    heap_build(input->turns.items, input->turns.count);
    if (input->sources.count >= MANY_SOURCES && !input->stream)
        input->ahead = xcalloc(input->sources.count, sizeof *input->ahead);
    return input;
}

static input_t *open_paths(char *const *paths, size_t count, bool shuns_companions)
{
    input_t *const input = input_new();
    input->job.shuns_companions = shuns_companions;
    descriptors_allow_many();
    if (plan_sources(&input->job, paths, count, &input->sources) && clocks_align(&input->job, &input->sources))
        return start(input);
    input_close(input);
    return NULL;
}

input_t *input_open(char *const *paths, size_t count)
{
    return open_paths(paths, count, false);
}

input_t *input_open_alone(char *folder)
{
    return open_paths(&folder, 1, true);
}

input_t *input_open_fd(int fd, const char *label)
{
    input_t *const input = input_new();
    VECTOR_PUSH(&input->sources, source_new(xstrdup(label), fd));
    return start(input);
}

void input_close(input_t *input)
{
    if (!input)
        return;
    for (size_t i = 0; i < input->sources.count; i++) {
        source_free(input->sources.items[i]);
        free(input->ahead ? input->ahead[i].events : NULL);
    }
    free(input->ahead);
    VECTOR_FREE(&input->sources);
    VECTOR_FREE(&input->turns);
    VECTOR_FREE(&input->names);
    for (view_t view = 0; view < VIEW_COUNT; view++) {
        for (size_t site = 0; site < input->views[view].count; site++)
            free(input->views[view].items[site]);
        VECTOR_FREE(&input->views[view]);
    }
    resolver_free(&input->resolver);
    job_free(&input->job);
    free(input);
}

void input_narrow(input_t *input, window_t window, bool whole_spans)
{
    for (size_t i = 0; (window.from || window.to != UINT64_MAX) && i < input->sources.count; i++)
        skim_source(input->sources.items[i], window, whole_spans);
}

uint64_t input_bytes(const input_t *input)
{
    enum { CSV_LINE_BYTES = 56, CSV_TO_PARQUET = 32 };
    uint64_t size = 0;
    for (size_t i = 0; i < input->sources.count; i++) {
        const source_t *const source = input->sources.items[i];
        const bool is_parquet = source->parts.count && source->parts.items[0].format == TT_FORMAT_PARQUET;
        const double events = is_parquet ? run_number(&source->run->run, "totals.written", 0) : 0;
        size += events > 0 && events < 0x1p50 ? (uint64_t)events * CSV_LINE_BYTES
                                              : source->size * (is_parquet ? CSV_TO_PARQUET : 1);
    }
    return size;
}

static void show_progress(input_t *input)
{
    if (!progress_is_due(&input->job.catalog.progress))
        return;
    uint64_t taken = 0, size = 0;
    for (size_t i = 0; i < input->sources.count; i++) {
        taken += source_taken(input->sources.items[i]);
        size += input->sources.items[i]->size;
    }
    progress_update(&input->job.catalog.progress, "reading", input->events, taken, size);
}

static input_status_t finish(input_t *input)
{
    catalog_t *const catalog = &input->job.catalog;
    progress_clear(&catalog->progress);
    const bool is_empty = input->events == 0 && !input->job.runs.live;
    if (!is_empty && !catalog->has_summed_up)
        review_runs(&input->job.runs, catalog);
    if (!catalog->has_summed_up)
        catalog_sum_up(catalog);
    resolver_weigh(&input->resolver, &input->job);
    if (is_empty)
        catalog_fail(catalog, "%s has no events", input->sources.items[0]->path);
    return is_empty ? INPUT_ERROR : INPUT_END;
}

static input_status_t pull(input_t *input, source_t *source)
{
    const input_status_t status =
        source_next(source, &input->job, input->idle_ms < 0 || input->said_idle ? input->idle_ms : 0);
    input->said_idle = status == INPUT_IDLE;
    return status;
}

static input_status_t give(input_t *input, const event_t *next, const event_t **event)
{
    *event = next;
    if (input->events++ % PROGRESS_STEP == 0 && !input->stream && !input->job.catalog.quiet)
        show_progress(input);
    return INPUT_EVENT;
}

static void copy_event(event_t *copy, const event_t *event)
{
    memcpy(copy, event, offsetof(event_t, counters));
    if (event->has >= HAS_COUNTER(0))
        memcpy(copy->counters, event->counters, sizeof copy->counters);
}

/* False after an error. No events are left only at the source's end. */
static bool decode_ahead(input_t *input, source_t *source, ahead_t *ahead)
{
    *ahead = (ahead_t){.events = ahead->events ? ahead->events : xcalloc(AHEAD_EVENTS, sizeof(event_t))};
    input_status_t status = INPUT_EVENT;
    while (ahead->count < AHEAD_EVENTS && (status = source_next(source, &input->job, -1)) == INPUT_EVENT)
        copy_event(&ahead->events[ahead->count++], &source->event);
    if (!ahead->count) {
        free(ahead->events);
        ahead->events = NULL;
    }
    return status != INPUT_ERROR;
}

/* Its next event, and the time of the one after. */
static inline __attribute__((always_inline)) void prefetch_ahead(const ahead_t *ahead)
{
    if (ahead->next + 1 < ahead->count)
        prefetch_bytes(&ahead->events[ahead->next].ts, sizeof(event_t) + sizeof(uint64_t));
}

/* The source that gave the last event is still on top, with that event's time, or else has none decoded. */
static input_status_t next_of_many(input_t *input, const event_t **event)
{
    for (bool is_placed = false; input->turns.count; is_placed = true) {
        heap_entry_t turn = input->turns.items[0];
        ahead_t *const ahead = &input->ahead[turn.index];
        if (is_placed && ahead->count) {
            for (size_t i = 1; i <= 2 && i < input->turns.count; i++)
                prefetch_ahead(&input->ahead[input->turns.items[i].index]);
            return give(input, &ahead->events[ahead->next++], event);
        }
        if (ahead->next == ahead->count && !decode_ahead(input, input->sources.items[turn.index], ahead))
            return INPUT_ERROR;
        if (ahead->count)
            turn.key = ahead->events[ahead->next].ts;
        else
            turn = input->turns.items[--input->turns.count];
        heap_sift_down(input->turns.items, input->turns.count, 0, turn);
    }
    return finish(input);
}

input_status_t input_next(input_t *input, const event_t **event)
{
    if (input->ahead)
        return next_of_many(input, event);
    while (input->turns.count) {
        source_t *const source = input->sources.items[input->turns.items[0].index];
        const input_status_t status = source->has_event ? INPUT_EVENT : pull(input, source);
        if (status == INPUT_IDLE || status == INPUT_ERROR)
            return status;
        if (status == INPUT_EVENT && (source->has_event || input->turns.count == 1)) {
            source->has_event = false;
            return give(input, &source->event, event);
        }
        source->has_event = status == INPUT_EVENT;
        if (source->has_event)
            input->turns.items[0].key = source->event.ts;
        else
            input->turns.items[0] = input->turns.items[--input->turns.count];
        heap_sift_down(input->turns.items, input->turns.count, 0, input->turns.items[0]);
    }
    return finish(input);
}

/* More from the source that has just given an event, for as long as it would stay on top. */
static size_t take_bulk(input_t *input, event_t *events, size_t room)
{
    const heap_entry_t *const turns = input->turns.items;
    source_t *const source = input->sources.items[turns[0].index];
    if (input->ahead || !source->table || !source->table->columns)
        return 0;
    uint64_t until = UINT64_MAX;
    for (size_t i = 1; i <= 2 && i < input->turns.count; i++)
        until = min_u64(until, turns[i].key);
    const size_t until_progress = -input->events % PROGRESS_STEP;
    const size_t count = bulk_take(source, &input->job, events, min_u64(room, until_progress), until);
    input->events += count;
    return count;
}

input_status_t input_fill(input_t *input, event_t *events, size_t room, size_t *count)
{
    HOLD(input);
    const event_t *event;
    input_status_t status = INPUT_EVENT;
    for (*count = 0; *count < room && (status = input_next(input, &event)) == INPUT_EVENT;) {
        copy_event(&events[(*count)++], event);
        *count += take_bulk(input, events + *count, room - *count);
    }
    return status;
}

bool input_is_snapshot(const input_t *input)
{
    return input->is_snapshot;
}

window_t input_window(const input_t *input, window_t wanted)
{
    const uint64_t from = max_u64(wanted.from, input->complete_from);
    return (window_t){from, max_u64(from, wanted.to)};
}

bool input_is_stream(const input_t *input)
{
    return input->stream;
}

bool input_is_live(const input_t *input)
{
    if (!input->stream)
        return false;
    HOLD(input);
    return input->job.runs.live;
}

void input_set_idle(input_t *input, int ms)
{
    input->idle_ms = ms;
}

void input_set_quiet(input_t *input)
{
    input->job.catalog.quiet = true;
}

size_t input_note_count(const input_t *input)
{
    HOLD(input);
    return input->job.catalog.notes.texts.count;
}

const char *input_note(const input_t *input, size_t index)
{
    HOLD(input);
    return intern_text(&input->job.catalog.notes, (uint32_t)index + 1);
}

size_t input_run_count(const input_t *input)
{
    HOLD(input);
    return input->job.runs.all.count;
}

const run_t *input_run(const input_t *input, size_t index)
{
    HOLD(input);
    return &input->job.runs.all.items[index]->run;
}

bool input_run_has(const input_t *input, const run_t *run, const char *annotation)
{
    HOLD(input);
    return cJSON_HasObjectItem(cJSON_GetObjectItemCaseSensitive(run->info, "annotations"), annotation);
}

char *input_run_text(const input_t *input, const run_t *run, const char *path)
{
    HOLD(input);
    return xstrdup(run_text(run, path, ""));
}

double input_run_number(const input_t *input, const run_t *run, const char *path)
{
    HOLD(input);
    return run_number(run, path, 0);
}

run_t input_run_now(const input_t *input, const run_t *run)
{
    HOLD(input);
    return *run;
}

size_t input_counter_count(const input_t *input)
{
    HOLD(input);
    return input->job.catalog.counters.texts.count;
}

const char *input_counter_name(const input_t *input, size_t index)
{
    return intern_text(&input->job.catalog.counters, (uint32_t)index + 1);
}

int input_counter(const input_t *input, const char *name)
{
    HOLD(input);
    for (size_t index = 0; index < input_counter_count(input); index++) {
        const char *const known = input_counter_name(input, index);
        if (text_is_word((text_t){known, strcspn(known, ":")}, name) || strcmp(known, name) == 0)
            return (int)index;
    }
    return -1;
}

const char *input_name(const input_t *input, uint32_t name)
{
    if (name < input->names.count && input->names.items[name])
        return input->names.items[name];
    HOLD(input);
    return *VECTOR_AT(&held->names, name) = intern_text(&input->job.catalog.names, name);
}

const char *input_site_text(const input_t *input, uint32_t site)
{
    HOLD(input);
    return site ? intern_text(&input->job.sites.texts, input->job.sites.entries.items[site].text) : "";
}

static const site_t *view_of(input_t *input, uint32_t site, view_t view)
{
    site_t **const known = VECTOR_AT(&input->views[view], site);
    if (*known)
        return *known;
    HOLD(input);
    return *known = resolve_site(&input->resolver, &input->job, site, view);
}

const site_t *input_site(input_t *input, uint32_t site)
{
    return view_of(input, site, VIEW_SITE);
}

const site_t *input_frames(input_t *input, uint32_t site, bool is_return_address)
{
    return view_of(input, site, is_return_address ? VIEW_RETURN : VIEW_INSTRUCTION);
}

const char *input_data_name(input_t *input, uint32_t site)
{
    HOLD(input);
    return resolve_variable(&input->resolver, &input->job, site);
}

const site_t *site_own(const site_t *site)
{
    for (const site_t *frame = site; frame; frame = frame->caller)
        if (frame->is_own)
            return frame;
    return site;
}
