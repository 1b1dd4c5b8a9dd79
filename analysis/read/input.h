/* The events of a run folder, an event file, a folder of runs or a stream, pulled one at a time.
 *
 * Runs in folders are merged by time; a file or a stream comes in its own order. An event can be slightly late, and
 * any event can be missing. The reader prints its own errors, notes and progress on standard error.
 */
#ifndef TT_ANALYSIS_READ_INPUT_H
#define TT_ANALYSIS_READ_INPUT_H

#include "analysis/read/event.h"
#include "analysis/read/window.h"

typedef struct input input_t;

typedef enum {
    INPUT_EVENT,
    INPUT_IDLE, /* see input_set_idle() */
    INPUT_END,
    INPUT_ERROR, /* already explained: exit with status 1 */
} input_status_t;

/* Several paths are read as one job; "-" is standard input. NULL after an error. */
input_t *input_open(char *const *paths, size_t count);

/* One run, on its own time axis and without its job's kernel events. */
input_t *input_open_alone(char *folder);

/* Takes over a descriptor, such as a socket on which the live stream arrives. `label` names it in messages. */
input_t *input_open_fd(int fd, const char *label);

/* Accepts NULL. */
void input_close(input_t *input);

/* On INPUT_EVENT, *event is valid until the next call. The first SIGINT ends a stream as its end of file would. */
input_status_t input_next(input_t *input, const event_t **event);

/* Copies up to `room` events, with the status of the last input_next(). Meanwhile one other thread may call the
 * functions below, and read a run's `index` and `name`. */
input_status_t input_fill(input_t *input, event_t *events, size_t room, size_t *count);

/* Before the first event: lets the reader leave out the events that nothing within the window depends on.
 * With `whole_spans`, it keeps all that happens during a span that reaches into the window. */
void input_narrow(input_t *input, window_t window, bool whole_spans);

/* The size of its files, with Parquet counted as the CSV that it stands for; 0 for a stream. */
uint64_t input_bytes(const input_t *input);

/* Whether it is a snapshot. Before its window, that has only the lines that say what was open then. */
bool input_is_snapshot(const input_t *input);

/* The part of `wanted` in which the events of all runs are complete. The model applies it by itself. */
window_t input_window(const input_t *input, window_t wanted);

/* Whether the input is a pipe or a socket, which may go on for ever and cannot be opened a second time. */
bool input_is_stream(const input_t *input);

/* Whether it is the collector's live stream. Known from the first event on. */
bool input_is_live(const input_t *input);

/* Makes input_next() return INPUT_IDLE once whenever a stream has nothing more for now, which is the time to flush,
 * and again after each `ms` of silence. Without this call it waits. */
void input_set_idle(input_t *input, int ms);

/* No progress line, and no notes: for a second pass, or a screen of your own. Errors are still printed. */
void input_set_quiet(input_t *input);

/* What makes the answers less sure, each as a sentence: a cut file, a filter, a binary that has changed. */
size_t input_note_count(const input_t *input);
const char *input_note(const input_t *input, size_t index);

/* The runs so far. */
size_t input_run_count(const input_t *input);
const run_t *input_run(const input_t *input, size_t index);

/* For that other thread: whether run.json has an annotation, and a copy of a run's facts. */
bool input_run_has(const input_t *input, const run_t *run, const char *annotation);
char *input_run_text(const input_t *input, const run_t *run, const char *path);    /* to be freed */
double input_run_number(const input_t *input, const run_t *run, const char *path); /* or 0 */
run_t input_run_now(const input_t *input, const run_t *run);

/* The counters so far; all of a run's are known by its first event, unless it is JSON Lines without run.json. */
size_t input_counter_count(const input_t *input);
const char *input_counter_name(const input_t *input, size_t index);

/* The index of "instructions", say, with or without a suffix such as ":u"; -1 if there is none so far. */
int input_counter(const input_t *input, const char *name);

/* "" for 0. Valid UTF-8 without control bytes, which lasts until the input is closed. */
const char *input_name(const input_t *input, uint32_t name);

/* A site as it was recorded, likewise, without looking for its function. */
const char *input_site_text(const input_t *input, uint32_t site);

typedef struct site {
    const char *raw;      /* as recorded; for a caller, from its frame outwards */
    const char *label;    /* "function (file:line)" with the file's base name; else as much as is known; else raw */
    const char *function; /* NULL when unknown */
    const char *file;     /* the whole path; NULL when unknown */
    const char *module;   /* its name; NULL outside any */
    uint32_t line;        /* 0 when unknown */
    bool is_own;     /* not in a system library or header, a language's runtime or standard library, or ticktrail */
    bool is_inlined; /* into `caller` */
    const struct site *caller; /* the next frame of a call path, or NULL */
} site_t;

/* The site's first frame in the program's own code, or else its first; with callers only if call paths were asked for.
 * It is resolved on first use, and lasts until the input is closed. For 0, `raw` is "" and `label` is "(no site)".
 * Equal texts from different builds of a program have different ids. Different ids can share a label. */
const site_t *input_site(input_t *input, uint32_t site);

/* One address of a sampled stack as all its frames, the innermost inlined one first. `function` is never NULL, and
 * equal functions have equal pointers. A stripped one is "MODULE+0xSTART"; failing that, "[MODULE]" or "[unknown]". */
const site_t *input_frames(input_t *input, uint32_t site, bool is_return_address);

/* The first frame of a chain that is the program's own, or else the first. */
const site_t *site_own(const site_t *site);

/* The variable at a site in a module's data, such as "cache_lock" or "table+0x40"; or NULL. */
const char *input_data_name(input_t *input, uint32_t site);

#endif
