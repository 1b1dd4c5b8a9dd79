/* Lists of VPs. The first VP's `previous` and the last one's `next` mean nothing, so taking from an end touches no
 * other VP. */
#ifndef TT_SCHED_QUEUE_H
#define TT_SCHED_QUEUE_H

#include "runtime/sched/state.h"

ALWAYS_INLINE void queue_push(tt_queue_t *queue, tt_vp_t *vp)
{
    if (queue->length++ == 0) {
        queue->first_ = vp;
    } else {
        vp->previous = queue->last_;
        queue->last_->next = vp;
    }
    queue->last_ = vp;
}

ALWAYS_INLINE tt_vp_t *queue_pop(tt_queue_t *queue)
{
    if (UNLIKELY(queue->length == 0))
        return NULL;
    tt_vp_t *const vp = queue->first_;
    queue->first_ = vp->next;
    queue->length--;
    return vp;
}

ALWAYS_INLINE tt_vp_t *queue_pop_last(tt_queue_t *queue)
{
    if (UNLIKELY(queue->length == 0))
        return NULL;
    tt_vp_t *const vp = queue->last_;
    queue->last_ = vp->previous;
    queue->length--;
    return vp;
}

ALWAYS_INLINE void queue_remove(tt_queue_t *queue, tt_vp_t *vp)
{
    if (vp == queue->first_) {
        queue_pop(queue);
    } else if (vp == queue->last_) {
        queue_pop_last(queue);
    } else {
        vp->previous->next = vp->next;
        vp->next->previous = vp->previous;
        queue->length--;
    }
}

#endif
