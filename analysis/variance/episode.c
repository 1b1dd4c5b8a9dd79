#include "analysis/variance/episode.h"

#include <math.h>
#include <string.h>

/* A stretch is over after this much work at normal speed. Waiting shows no recovery, so then it takes longer. */
#define CALM_NS 100e6
#define SILENCE_NS UINT64_C(1000000000)
enum { MOST_CALM_SLICES = 256, DEVIATIONS_BEYOND_CHANCE = 5 };

void episode_add(episode_t *episode, const verdict_t *verdict)
{
    VECTOR_PUSH(&episode->since, *verdict);
}

/* A newcomer takes over from the least suspect, so whichever lost the bulk of the time ends up on top. */
static void suspect(stretch_t *stretch, const cluster_t *cluster, double lost_ns)
{
    size_t chosen = 0;
    for (size_t i = 0; i < SUSPECTS && stretch->suspects[chosen].cluster != cluster; i++)
        if (stretch->suspects[i].cluster == cluster || stretch->suspects[i].lost_ns < stretch->suspects[chosen].lost_ns)
            chosen = i;
    stretch->suspects[chosen].cluster = cluster;
    stretch->suspects[chosen].lost_ns += lost_ns;
}

static void extend(stretch_t *stretch, const verdict_t *slice)
{
    if (stretch->end == 0)
        stretch->start = stretch->end = slice->start;
    if (slice->ns > slice->limit_ns) {
        stretch->slow_ns += window_overlap((window_t){stretch->end, UINT64_MAX}, slice->start, slice->end);
        if (slice->worst)
            suspect(stretch, slice->worst, slice->ns - slice->usual_ns);
    }
    stretch->end = slice->end > stretch->end ? slice->end : stretch->end;
    stretch->ns += slice->ns;
    stretch->off_ns += slice->off_ns;
    stretch->best_ns += slice->best_ns;
    stretch->usual_ns += slice->usual_ns;
    stretch->limit_ns += slice->limit_ns;
    /* A short slice varies more than the block that it is part of. */
    const double per_block = fmin(BLOCK_SLICES, fmax(1, BLOCK_NS / slice->usual_ns));
    stretch->jitter_squares += per_block * slice->jitter_ns * slice->jitter_ns;
}

static void drop_judged(episode_t *episode)
{
    episode->since.count -= episode->judged;
    memmove(episode->since.items, episode->since.items + episode->judged, episode->since.count * sizeof(verdict_t));
    episode->judged = 0;
    episode->excess_ns = 0;
}

/* The slices after the peak are looked at again, since a milder stretch may begin among them. */
static bool end_at_peak(episode_t *episode, stretch_t *stretch)
{
    *stretch = episode->peak;
    episode->peak = (stretch_t){0};
    episode->judged = 0;
    episode->excess_ns = 0;
    return true;
}

static bool has_calmed(const episode_t *episode)
{
    double calm_ns = 0;
    for (size_t i = 0; i < episode->judged; i++)
        calm_ns += episode->since.items[i].ns;
    return episode->peak.ns - episode->peak.limit_ns + episode->excess_ns <= 0 || calm_ns > CALM_NS ||
           episode->judged >= MOST_CALM_SLICES;
}

bool episode_next(episode_t *episode, uint64_t now, stretch_t *stretch)
{
    while (episode->judged < episode->since.count) {
        const verdict_t *const slice = &episode->since.items[episode->judged];
        if (episode->peak.end && slice->start > episode->peak.end + SILENCE_NS)
            return end_at_peak(episode, stretch);
        episode->judged++;
        episode->excess_ns += slice->ns - slice->limit_ns;
        if (episode->excess_ns > 0)
            for (size_t i = 0; i < episode->judged; i++)
                extend(&episode->peak, &episode->since.items[i]);
        if (episode->excess_ns > 0 || episode->peak.end == 0)
            drop_judged(episode);
        else if (has_calmed(episode))
            return end_at_peak(episode, stretch);
    }
    return episode->peak.end && now > episode->peak.end + SILENCE_NS && end_at_peak(episode, stretch);
}

bool stretch_matters(const stretch_t *stretch, uint64_t shortest_ns)
{
    return stretch->end && stretch->slow_ns >= shortest_ns &&
           stretch->ns - stretch->usual_ns >= (double)shortest_ns / 4 &&
           stretch->ns - stretch->limit_ns > DEVIATIONS_BEYOND_CHANCE * sqrt(stretch->jitter_squares);
}

code_t stretch_culprit(const stretch_t *stretch)
{
    size_t worst = 0;
    for (size_t i = 1; i < SUSPECTS; i++)
        if (stretch->suspects[i].lost_ns > stretch->suspects[worst].lost_ns)
            worst = i;
    return stretch->suspects[worst].cluster ? stretch->suspects[worst].cluster->code : (code_t){0};
}
