#include "analysis/model/labels.h"

#include "analysis/model/interpreter.h"

#include <string.h>

void labels_free(labels_t *labels)
{
    intern_free(&labels->labels);
    intern_free(&labels->stacks);
    VECTOR_FREE(&labels->meanings);
}

uint32_t labels_add(labels_t *labels, label_t label)
{
    return intern(&labels->labels, (const char *)&label, sizeof label);
}

uint32_t labels_add_stack(labels_t *labels, stack_node_t node)
{
    return intern(&labels->stacks, (const char *)&node, sizeof node);
}

const label_t *labels_get(const labels_t *labels, uint32_t label)
{
    static const label_t none;
    return label ? (const label_t *)(const void *)intern_text(&labels->labels, label) : &none;
}

frames_t frames_of(const labels_t *labels, uint32_t label)
{
    const label_t *const own = labels_get(labels, label);
    const site_t *const first = !own->site ? NULL
                                : own->kind == LABEL_UNIT
                                    ? input_site(labels->input, own->site)
                                    : input_frames(labels->input, own->site, own->kind == LABEL_BLOCK);
    return (frames_t){labels, first, own->callers, false};
}

const site_t *frames_next(frames_t *frames)
{
    if (!frames->next && frames->callers) {
        const stack_node_t *const node =
            (const stack_node_t *)(const void *)intern_text(&frames->labels->stacks, frames->callers);
        frames->next = node->site ? input_frames(frames->labels->input, node->site, true) : NULL;
        frames->callers = node->site ? node->callers : 0;
        frames->is_cut = !node->site;
    }
    const site_t *const frame = frames->next;
    frames->next = frame ? frame->caller : NULL;
    return frame;
}

const site_t *labels_own_frame(const labels_t *labels, uint32_t label)
{
    frames_t frames = frames_of(labels, label);
    const site_t *const first = frames_next(&frames);
    for (const site_t *frame = first; frame; frame = frames_next(&frames))
        if (frame->is_own)
            return frame;
    return first;
}

bool site_is_in_header(const site_t *frame)
{
    const char *const ending = frame->file ? strrchr(frame->file, '.') : NULL;
    return ending && ending[1] == 'h';
}

static bool is_in_python(const site_t *frame)
{
    return frame && frame->module &&
           (strncmp(frame->module, "python", 6) == 0 || strncmp(frame->module, "libpython", 9) == 0);
}

/* The interpreter's other locks are semaphores, so its only condition variable is the GIL's. */
static bool waits_for_the_gil(const labels_t *labels, uint32_t label)
{
    frames_t frames = frames_of(labels, label);
    const site_t *frame = frames_next(&frames);
    while (frame && frame->module &&
           (strncmp(frame->module, "libc.", 5) == 0 || strncmp(frame->module, "libticktrail", 12) == 0))
        frame = frames_next(&frames);
    return is_in_python(frame);
}

const meaning_t *labels_meaning(labels_t *labels, uint32_t label)
{
    meaning_t *const meaning = VECTOR_AT(&labels->meanings, label);
    if (meaning->is_known)
        return meaning;
    const label_t *const own = labels_get(labels, label);
    const char *const name = input_name(labels->input, own->name);
    meaning->is_known = true;
    if (own->kind == LABEL_SAMPLE) {
        const site_t *frame = labels_own_frame(labels, label);
        while (frame && frame->is_inlined && frame->caller && frame->caller->is_own && site_is_in_header(frame))
            frame = frame->caller;
        meaning->function = frame ? frame->function : NULL;
        meaning->role = stack_spins(frames_of(labels, label)) ? ROLE_SPIN : ROLE_OTHER;
    } else {
        meaning->role = own->kind == LABEL_BLOCK ? stack_role(frames_of(labels, label), name) : role_named(name);
        meaning->is_python_lock = meaning->role == ROLE_CONDITION && waits_for_the_gil(labels, label);
        meaning->role = meaning->is_python_lock ? ROLE_LOCK : meaning->role;
    }
    return meaning;
}
