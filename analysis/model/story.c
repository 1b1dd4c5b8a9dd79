/* What happened within a span, for telling why one took far longer than the others of its name. */
#include "analysis/model/state.h"

span_t *span_around(const thread_t *thread)
{
    const vp_t *const vp =
        thread->vp || !thread->waiting_vp ? thread->vp : map_find(&thread->run->vps, thread->waiting_vp, 0);
    open_span_t *const open = vp && vp->owner.top ? vp->owner.top : thread->owner.top;
    return open ? &open->span : NULL;
}

void span_saw_wait(span_t *span, uint32_t label, uint64_t ns)
{
    if (span && ns > span->story.wait_ns) {
        span->story.wait_ns = ns;
        span->story.wait_label = label;
    }
}

/* A majority vote, which takes no more room than this. */
static void vote(story_t *story, const char *function, uint32_t votes)
{
    if (story->function == function) {
        story->lead += votes;
        return;
    }
    story->function = votes > story->lead ? function : story->function;
    story->lead = votes > story->lead ? votes - story->lead : story->lead - votes;
}

void span_saw_sample(span_t *span, const char *function)
{
    if (span)
        vote(&span->story, function, 1);
}

static void keep_rarer_mark(const model_t *model, story_t *story, uint32_t name)
{
    if (name && (!story->mark || model->mark_counts.items[name] < model->mark_counts.items[story->mark]))
        story->mark = name;
}

void span_saw_mark(model_t *model, span_t *span, uint32_t name)
{
    ++*VECTOR_AT(&model->mark_counts, name);
    if (span)
        keep_rarer_mark(model, &span->story, name);
}

void span_saw_inner(const model_t *model, span_t *span, const span_t *inner)
{
    const story_t *const told = &inner->story;
    const uint64_t ns = inner->end - inner->start;
    const bool goes_deeper = told->inner_ns > ns / 2;
    if ((goes_deeper ? told->inner_ns : ns) > span->story.inner_ns) {
        span->story.inner = goes_deeper ? told->inner : inner->name;
        span->story.inner_ns = goes_deeper ? told->inner_ns : ns;
    }
    span_saw_wait(span, told->wait_label, told->wait_ns);
    if (told->lead)
        vote(&span->story, told->function, told->lead);
    keep_rarer_mark(model, &span->story, told->mark);
}
