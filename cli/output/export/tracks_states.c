/* The kernel's view of each thread: its states, who woke it, and its samples. */
#include "cli/output/export/tracks.h"

#include <string.h>

void tracks_add_place(const tracks_t *tracks, uint32_t label, arguments_t *arguments)
{
    const labels_t *const labels = model_labels(tracks->export->model);
    const site_t *const frame = labels_own_frame(labels, label);
    const label_t *const own = labels_get(labels, label);
    const char *const call = own->kind == LABEL_SAMPLE ? "" : input_name(labels->input, own->name);
    add_text(arguments, "site", frame ? frame->label : "");
    add_text(arguments, "call", strcmp(call, "blocked") == 0 ? "" : call);
}

static void put_wake(const tracks_t *tracks, const shown_thread_t *thread)
{
    const uint64_t ts = thread->stay.start;
    const arrow_t arrow = {{thread_track(VIEW_STATES, thread->stay.waker), "wake", "wakes", ts, .end = ts},
                           {thread_track(VIEW_STATES, thread), "wake", "woken", ts, .end = ts}};
    tracks->viewer->arrow(tracks->writer, &arrow);
}

/* A viewer's own states cannot say where a thread was blocked, nor that nothing is known. */
static void put_stay(const tracks_t *tracks, const shown_thread_t *thread, uint32_t label)
{
    static const char *const names[] = {
        [OS_UNKNOWN] = "unknown", [OS_RUNNING] = "running", [OS_RUNNABLE] = "runnable", [OS_BLOCKED] = "blocked"};
    const stay_t *const stay = &thread->stay;
    arguments_t arguments = {0};
    if (stay->state == OS_BLOCKED)
        tracks_add_place(tracks, label, &arguments);
    if (stay->state == OS_RUNNING)
        add_number(&arguments, "cpu", stay->cpu);
    if (!tracks->viewer->stay || stay->state == OS_BLOCKED || stay->state == OS_UNKNOWN)
        tracks_put(tracks, &(slice_t){thread_track(VIEW_STATES, thread), "state", names[stay->state], stay->start,
                                      stay->end, .arguments = &arguments});
    if (tracks->viewer->stay)
        tracks->viewer->stay(tracks->writer, thread);
    else if (stay->waker)
        put_wake(tracks, thread);
}

void tracks_take_state(void *state, const state_change_t *change)
{
    tracks_t *const tracks = state;
    shown_thread_t *const thread = roster_lane(&tracks->roster, change->lane);
    if (thread->is_followed && change->ts > thread->stay.start) {
        thread->stay.end = change->ts;
        put_stay(tracks, thread, change->label);
        thread->last_stay = thread->stay;
    }
    const bool is_woken = change->state == OS_RUNNABLE && thread->stay.state != OS_RUNNING &&
                          (change->ts > tracks->from || !tracks->from);
    const shown_thread_t *const waker = is_woken ? roster_find_lane(&tracks->roster, change->waker) : NULL;
    const uint32_t cpu =
        change->state == OS_RUNNING ? roster_cpu(&tracks->roster, change->lane) : (waker ? waker : thread)->stay.cpu;
    thread->is_followed = true;
    thread->stay = (stay_t){change->state, cpu, change->ts, .waker = waker};
}

void tracks_take_sample(void *state, const stack_sample_t *sample)
{
    tracks_t *const tracks = state;
    const shown_thread_t *const thread = roster_lane(&tracks->roster, sample->lane);
    if (tracks->viewer->sample) {
        tracks->viewer->sample(tracks->writer, thread, sample);
        return;
    }
    frames_t frames = frames_of(sample->labels, sample->label);
    const site_t *const frame = frames_next(&frames);
    arguments_t arguments = {0};
    tracks_add_place(tracks, sample->label, &arguments);
    tracks_put(tracks, &(slice_t){thread_track(VIEW_STATES, thread), "sample", frame ? frame->function : "[unknown]",
                                  sample->ts, sample->ts, &arguments, .is_instant = true});
}
