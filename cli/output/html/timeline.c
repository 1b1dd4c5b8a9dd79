#include "cli/output/html/timeline.h"

#include "base/alloc.h"

/* Over all tracks. These bound the page's size. */
enum { MOST_STRETCHES = 400000, MOST_BINS = 160000 };

typedef struct {
    float ns[CATEGORY_COUNT];
    float label_ns; /* of the longest labelled stretch in it */
    uint32_t label;
} bin_t;

typedef struct {
    VECTOR(stretch_t) stretches;
    VECTOR(bin_t) bins;
    bool used;
} track_t;

enum { TRACK_COUNT = TIMELINE_LANES * TRACK_KIND_COUNT };

struct timeline {
    track_t tracks[TRACK_COUNT];
    uint64_t origin, end;
    size_t tracks_used, stretches;
    bool binned;
    uint32_t shift;
};

timeline_t *timeline_new(uint64_t origin)
{
    timeline_t *const timeline = xcalloc(1, sizeof *timeline);
    timeline->origin = origin;
    return timeline;
}

void timeline_free(timeline_t *timeline)
{
    for (size_t i = 0; i < TRACK_COUNT; i++) {
        VECTOR_FREE(&timeline->tracks[i].stretches);
        VECTOR_FREE(&timeline->tracks[i].bins);
    }
    free(timeline);
}

static void offer_label(bin_t *bin, uint32_t label, float ns)
{
    if (label && ns > bin->label_ns) {
        bin->label = label;
        bin->label_ns = ns;
    }
}

static void halve(track_t *track)
{
    bin_t *const bins = track->bins.items;
    for (size_t i = 0; i < track->bins.count; i++) {
        if (i % 2 == 0) {
            bins[i / 2] = bins[i];
            continue;
        }
        for (size_t category = 0; category < CATEGORY_COUNT; category++)
            bins[i / 2].ns[category] += bins[i].ns[category];
        offer_label(&bins[i / 2], bins[i].label, bins[i].label_ns);
    }
    track->bins.count = (track->bins.count + 1) / 2;
}

static void widen_bins(timeline_t *timeline)
{
    while (timeline->end >> timeline->shift >= MOST_BINS / timeline->tracks_used) {
        timeline->shift++;
        for (size_t i = 0; i < TRACK_COUNT; i++)
            halve(&timeline->tracks[i]);
    }
}

static void add_to_bins(track_t *track, uint32_t shift, const stretch_t *stretch)
{
    for (uint64_t at = stretch->start; at < stretch->end;) {
        const uint64_t index = at >> shift, edge = (index + 1) << shift,
                       end = edge < stretch->end ? edge : stretch->end;
        bin_t *const bin = VECTOR_AT(&track->bins, index);
        const float ns = (float)(end - at) * stretch->density;
        bin->ns[stretch->category] += ns;
        offer_label(bin, stretch->label, ns);
        at = end;
    }
}

static void change_to_bins(timeline_t *timeline)
{
    timeline->binned = true;
    widen_bins(timeline);
    for (track_t *track = timeline->tracks; track < timeline->tracks + TRACK_COUNT; track++) {
        for (size_t i = 0; i < track->stretches.count; i++)
            add_to_bins(track, timeline->shift, &track->stretches.items[i]);
        VECTOR_FREE(&track->stretches);
    }
}

void timeline_add(timeline_t *timeline, uint32_t lane, track_kind_t kind, stretch_t stretch)
{
    if (lane >= TIMELINE_LANES || stretch.end <= timeline->origin)
        return;
    stretch.start = stretch.start > timeline->origin ? stretch.start - timeline->origin : 0;
    stretch.end -= timeline->origin;
    track_t *const track = &timeline->tracks[lane * TRACK_KIND_COUNT + kind];
    const bool grows = !track->used || stretch.end >> timeline->shift > timeline->end >> timeline->shift;
    timeline->tracks_used += !track->used;
    timeline->end = stretch.end > timeline->end ? stretch.end : timeline->end;
    track->used = true;
    if (timeline->binned) {
        if (grows)
            widen_bins(timeline);
        add_to_bins(track, timeline->shift, &stretch);
        return;
    }
    VECTOR_PUSH(&track->stretches, stretch);
    if (++timeline->stretches > MOST_STRETCHES)
        change_to_bins(timeline);
}

uint64_t timeline_step(const timeline_t *timeline)
{
    return UINT64_C(1) << timeline->shift;
}

void timeline_visit(const timeline_t *timeline, uint32_t lane, track_kind_t kind,
                    void (*visit)(void *context, const stretch_t *stretch), void *context)
{
    const track_t *const track = &timeline->tracks[lane * TRACK_KIND_COUNT + kind];
    for (size_t i = 0; i < track->stretches.count; i++)
        visit(context, &track->stretches.items[i]);
    for (size_t i = 0; i < track->bins.count; i++) {
        const bin_t *const bin = &track->bins.items[i];
        for (uint32_t category = 0; category < CATEGORY_COUNT; category++) {
            const uint32_t label = category == PHASE_WORK || category >= CATEGORY_SPAN ? bin->label : 0;
            if (bin->ns[category] > 0)
                visit(context,
                      &(stretch_t){i, i + 1, bin->ns[category] / (float)timeline_step(timeline), label, category});
        }
    }
}
