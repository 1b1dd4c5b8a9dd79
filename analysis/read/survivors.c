#include "analysis/read/survivors.h"

/* Of a thread's events, while looking for one with counters: some threads never have any. */
enum { MOST_UNMEASURED = 4096 };

/* A thread or a VP. "Near" is the edge of a span, unit or life that is met first, and "far" the other. */
typedef struct {
    uint64_t kept_types;
    uint64_t depth;      /* near edges of spans that await their far ones */
    uint64_t kept_edges; /* bit N: the one at that depth was kept */
    uint32_t unmeasured; /* a thread's events so far; MOST_UNMEASURED once a kept one had counters */
    uint32_t units;      /* whose far edge was met */
    bool is_left_out;    /* its whole life lies on this side of the window, and the near edge of that was not kept */
    bool is_outside;     /* the same, kept or not */
} owner_t;

survivors_t survivors_new(bool looks_back, bool has_counters)
{
    return (survivors_t){looks_back, has_counters, false, 0, MAP_OF(owner_t), MAP_OF(owner_t), MAP_OF(bool)};
}

void survivors_free(survivors_t *survivors)
{
    map_free(&survivors->threads);
    map_free(&survivors->vps);
    map_free(&survivors->holds);
}

static uint32_t far_edge(const survivors_t *survivors, uint32_t opening, uint32_t closing)
{
    return survivors->looks_back ? opening : closing;
}

/* The second unit has the events around the first that tell what it waited for, and how its request was handled. */
static bool is_settled(const owner_t *owner)
{
    return owner->units >= 2;
}

static bool awaits_counters(const survivors_t *survivors, const owner_t *thread)
{
    return survivors->has_counters && thread->unmeasured < MOST_UNMEASURED;
}

bool survivors_have_enough(const survivors_t *survivors, bool is_vp, uint64_t id, uint64_t types)
{
    const owner_t *const owner = map_find(is_vp ? &survivors->vps : &survivors->threads, id, 0);
    return owner && (is_vp || !awaits_counters(survivors, owner)) &&
           (is_settled(owner) || owner->is_outside || !(types & ~owner->kept_types));
}

static bool is_first_of_type(owner_t *owner, uint32_t type)
{
    const bool is_first = !is_settled(owner) && !(owner->kept_types & TYPE_BIT(type));
    owner->kept_types |= TYPE_BIT(type);
    return is_first;
}

/* An edge is never kept without its other. */
static bool take_span_edge(survivors_t *survivors, owner_t *owner, uint32_t type, bool is_wanted)
{
    const bool is_first = is_first_of_type(owner, type);
    if (type != far_edge(survivors, TT_BEGIN, TT_END)) {
        const uint64_t bit = owner->depth < 64 ? UINT64_C(1) << owner->depth : 0;
        owner->depth++;
        owner->kept_edges = is_first || is_wanted ? owner->kept_edges | bit : owner->kept_edges & ~bit;
        return owner->kept_edges & bit;
    }
    survivors->open_spans += !owner->depth;
    return !owner->depth || (--owner->depth < 64 && owner->kept_edges >> owner->depth & 1);
}

/* Either edge, since a hold that began before anyone waited has only its release, and that wait may be kept. */
static bool take_lock_edge(survivors_t *survivors, const tt_loose_end_t *event)
{
    bool *const was_met = map_get(&survivors->holds, event->vp, event->lock);
    const bool is_first = !*was_met;
    *was_met = true;
    return is_first;
}

static bool take_of_owner(const survivors_t *survivors, owner_t *owner, uint32_t type)
{
    const bool is_kept = is_first_of_type(owner, type);
    if (!is_settled(owner) && type == far_edge(survivors, TT_WORK_START, TT_WORK_END)) {
        owner->units++;
        owner->kept_types &= ~tt_types_with(TT_TRAIT_SCHEDULER);
    }
    return is_kept;
}

static bool take_recorded(survivors_t *survivors, const tt_loose_end_t *event, owner_t *thread, owner_t *vp)
{
    const uint32_t type = event->type;
    const bool is_wanted = awaits_counters(survivors, thread), is_left_out = vp && vp->is_left_out;
    if (TYPE_BIT(type) & TT_SPAN_EDGES)
        return !is_left_out && take_span_edge(survivors, vp ? vp : thread, type, is_wanted);
    if (TYPE_BIT(type) & TT_HOLD_EDGES)
        return !is_left_out && take_lock_edge(survivors, event);
    const bool is_for_thread = take_of_owner(survivors, thread, type) || is_wanted;
    if (vp && type == far_edge(survivors, TT_VP_EXIT, TT_VP_CREATE))
        *vp = (owner_t){.is_outside = true, .is_left_out = !is_for_thread};
    if (vp && vp->is_outside)
        return is_for_thread && !vp->is_left_out;
    return (vp && take_of_owner(survivors, vp, type)) || is_for_thread || TYPE_BIT(type) & TT_FAR_REACHING;
}

bool survivors_take(survivors_t *survivors, const tt_loose_end_t *event, bool is_measured)
{
    if (event->type == TT_HOST_STEAL && !survivors->has_steal)
        return survivors->has_steal = true;
    if (!tt_type_is(event->type, TT_TRAIT_RECORDED))
        return event->type != TT_HOST_STEAL && TYPE_BIT(event->type) & TT_FAR_REACHING;
    owner_t *const thread = map_get(&survivors->threads, event->tid, 0);
    owner_t *const vp = event->vp ? map_get(&survivors->vps, event->vp, 0) : NULL;
    const bool is_kept = take_recorded(survivors, event, thread, vp);
    if (awaits_counters(survivors, thread)) {
        thread->unmeasured = is_kept && is_measured ? MOST_UNMEASURED : thread->unmeasured + 1;
        /* What is kept must not stop in the middle of a unit. */
        thread->units = 0;
        thread->kept_types &= ~tt_types_with(TT_TRAIT_SCHEDULER);
    }
    if (vp && vp->is_outside && event->type == far_edge(survivors, TT_VP_CREATE, TT_VP_EXIT))
        map_remove(&survivors->vps, event->vp, 0);
    return is_kept;
}
