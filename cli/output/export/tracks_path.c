/* The critical path: its work and waits on one track, and on another the functions that its samples found. */
#include "analysis/summary/summary.h"
#include "base/message.h"
#include "cli/output/export/tracks.h"

const char *const path_titles[] = {[PATH_PIECES] = "path", [PATH_FUNCTIONS] = "path's functions"};

/* Links come last first, so the piece and the function grow to the left. */
typedef struct {
    const tracks_t *tracks;
    labels_t *labels;
    link_t piece;
    slice_t function;
    const char *sampled; /* at the end of the next link; or NULL */
} walk_t;

static const char *name_of(const walk_t *walk)
{
    if (walk->piece.kind != SEGMENT_WORK)
        return segment_names[walk->piece.kind].title;
    const label_t *const label = labels_get(walk->labels, walk->piece.label);
    const site_t *const frame = labels_own_frame(walk->labels, walk->piece.label);
    const char *const name = input_name(walk->labels->input, label->name ? label->name : label->program);
    return frame ? frame->label : *name ? name : "work";
}

static void put_piece(const walk_t *walk)
{
    const link_t *const piece = &walk->piece;
    if (piece->end == piece->start)
        return;
    const bool has_lane = piece->kind == SEGMENT_WORK || piece->kind == SEGMENT_OFF_CPU;
    const shown_thread_t *const thread = has_lane ? roster_find_lane(&walk->tracks->roster, piece->lane) : NULL;
    arguments_t arguments = {0};
    add_text(&arguments, "kind", segment_names[piece->kind].key);
    tracks_add_place(walk->tracks, piece->label, &arguments);
    if (thread)
        add_number(&arguments, "tid", thread->own_id);
    if (thread && thread->process->run && thread->process->run->rank >= 0)
        add_number(&arguments, "rank", (uint64_t)thread->process->run->rank);
    tracks_put(walk->tracks, &(slice_t){{VIEW_PATH, .number = PATH_PIECES},
                                        "path",
                                        name_of(walk),
                                        piece->start,
                                        piece->end,
                                        .arguments = &arguments});
}

static void put_function(const walk_t *walk)
{
    if (walk->function.name)
        tracks_put(walk->tracks, &walk->function);
}

/* A sample stands for the work since the last one, or since the path came to its thread. */
static void extend_function(walk_t *walk, const link_t *link)
{
    if (walk->function.name != walk->sampled || walk->function.start != link->end) {
        put_function(walk);
        walk->function.name = walk->sampled;
        walk->function.end = link->end;
    }
    walk->function.start = link->start;
}

static void take_link(void *context, const link_t *link)
{
    walk_t *const walk = context;
    if (link->kind == LINK_SAMPLE) {
        walk->sampled = labels_meaning(walk->labels, link->label)->function;
        return;
    }
    if (walk->sampled && link->kind == SEGMENT_WORK)
        extend_function(walk, link);
    walk->sampled = NULL;
    if (link->end != walk->piece.start || link->kind != walk->piece.kind || link->label != walk->piece.label ||
        link->lane != walk->piece.lane) {
        put_piece(walk);
        walk->piece = *link;
    }
    walk->piece.start = link->start;
}

void tracks_put_path(const tracks_t *tracks)
{
    walk_t walk = {tracks, model_labels(tracks->export->model),
                   .function = {{VIEW_PATH, .number = PATH_FUNCTIONS}, .category = "path_sample"}};
    path_visit(tracks->path, take_link, &walk);
    put_piece(&walk);
    put_function(&walk);
    if (model_totals(tracks->export->model)->kernel == KERNEL_USER)
        message("the kernel's wake-ups were not recorded, so the critical path can miss what a thread waited for");
}
