/* What a timeline shows, whichever viewer it is written for.
 *
 * Slices on one track must nest, and a span can straddle its VP's units, so a thread and a VP each have several tracks.
 */
#ifndef TT_CLI_OUTPUT_EXPORT_TRACKS_H
#define TT_CLI_OUTPUT_EXPORT_TRACKS_H

#include "cli/output/export/export.h"
#include "cli/output/export/roster.h"

/* From the top down. */
typedef enum { VIEW_PATH, VIEW_THREADS, VIEW_STATES, VIEW_THREAD_SPANS, VIEW_VPS, VIEW_VP_SPANS, VIEWS } view_t;

/* The tracks of VIEW_PATH. */
enum { PATH_PIECES = 1, PATH_FUNCTIONS };
extern const char *const path_titles[PATH_FUNCTIONS + 1];

typedef struct {
    view_t view;
    const shown_process_t *process; /* NULL on the path */
    const shown_thread_t *thread;   /* NULL there, for a VP, and in VIEW_THREADS for the process as a whole */
    uint64_t number;                /* of a VP, or of the path's track */
} track_t;

typedef struct {
    const char *key;
    const char *text; /* NULL for a number */
    uint64_t number;
} argument_t;

enum { MOST_ARGUMENTS = 8 + INPUT_MAX_COUNTERS };

typedef struct {
    size_t count;
    argument_t items[MOST_ARGUMENTS];
} arguments_t;

typedef struct {
    track_t track;
    const char *category, *name;
    uint64_t start, end;
    const arguments_t *arguments; /* or NULL */
    bool is_instant;
    bool crosses; /* it does not nest on its track */
    bool may_tie; /* a slice around it may have the same start */
} slice_t;

/* From one instant to another. */
typedef struct {
    slice_t from, to;
} arrow_t;

/* A slice comes after those within it. Otherwise there is no order. */
typedef struct {
    void (*slice)(void *writer, const slice_t *slice);
    void (*arrow)(void *writer, const arrow_t *arrow);
    void (*counter)(void *writer, const shown_process_t *process, const char *name, uint64_t ts, uint64_t value);

    /* Where these two are NULL, slices stand in for them. `thread->stay` has ended; it was not empty. */
    void (*stay)(void *writer, const shown_thread_t *thread);
    void (*sample)(void *writer, const shown_thread_t *thread, const stack_sample_t *sample);

    void (*finish)(void *writer, bool complete); /* frees the writer */
} viewer_t;

typedef struct {
    const export_t *export;
    const viewer_t *viewer;
    void *writer;
    roster_t roster;
    path_t *path;
    uint64_t from; /* the window's start */
} tracks_t;

/* For a format's `start`, `on_event` and `finish`. */
tracks_t *tracks_new(const export_t *export, model_options_t *options, const viewer_t *viewer, void *writer);
void tracks_take_event(void *state, const event_t *event);
void tracks_finish(void *state, bool complete);

static inline track_t thread_track(view_t view, const shown_thread_t *thread)
{
    return (track_t){view, thread->process, thread, 0};
}

static inline void tracks_put(const tracks_t *tracks, const slice_t *slice)
{
    tracks->viewer->slice(tracks->writer, slice);
}

static inline void add_number(arguments_t *arguments, const char *key, uint64_t number)
{
    arguments->items[arguments->count++] = (argument_t){key, NULL, number};
}

static inline void add_text(arguments_t *arguments, const char *key, const char *text)
{
    if (*text)
        arguments->items[arguments->count++] = (argument_t){key, text, 0};
}

/* tracks_states.c */
void tracks_take_state(void *state, const state_change_t *change);
void tracks_take_sample(void *state, const stack_sample_t *sample);
/* Adds the program's line and the call at which `label` waits. */
void tracks_add_place(const tracks_t *tracks, uint32_t label, arguments_t *arguments);

/* tracks_path.c */
void tracks_put_path(const tracks_t *tracks);

#endif
