/* A VP's life, from its own side: it starts, suspends and ends. */
#ifndef TT_SCHED_VP_H
#define TT_SCHED_VP_H

#include "runtime/sched/events.h"

/* Makes the run's first VP, and leaves it on the core's woken list. NULL if there is no stack for it. */
tt_vp_t *tt_vp_make_first(core_t *core, void *(*function)(void *), void *arg, size_t stack_size);

ALWAYS_INLINE void vp_set_request(tt_vp_t *vp, tt_request_type_t *type, void *object, void *other, void *data,
                                  const void *site)
{
    vp->type = type;
    vp->site = site;
    vp->request.object = object;
    vp->request.other = other;
    vp->request.data = data;
}

ALWAYS_INLINE int vp_handle(tt_vp_t *vp)
{
    return LIKELY(vp->type->handler) ? vp->type->handler(&vp->request) : 0;
}

/* Whether the cores take the short way through their passes: see core.c. */
ALWAYS_INLINE bool runs_one_slot(void)
{
    return tt_runtime.slot_count == 1 && !with_asan();
}

/* Both ends of a unit are recorded on the VP's own stack, where a call path can be seen. */
ALWAYS_INLINE void vp_begin_unit(tt_vp_t *vp)
{
    core_t *const core = vp->core;
    context_arrive(&vp->context, &vp->core->context);
    if (UNLIKELY(vp->float_mode != core->float_mode))
        arch_set_float_mode(vp->float_mode);
    if (UNLIKELY(core->exceptions))
        *core->exceptions = vp->exceptions;
    if (UNLIKELY(tt_wanted(TT_WORK_START))) {
        core->may_skip = tt_start_unit_(vp->id, vp->unit, core->skipped) && runs_one_slot();
        core->skipped = 0;
    }
}

ALWAYS_INLINE void vp_end_unit(tt_vp_t *vp, bool for_good)
{
    core_t *const core = vp->core;
    if (UNLIKELY(tt_wanted(TT_WORK_END))) {
        if (core->may_skip)
            core->skipped++;
        else
            (tt_event)(TT_WORK_END, vp->id, vp->unit, request_name(vp->type), vp->site, 0);
    }
    vp->unit++;
    vp->float_mode = core->float_mode = arch_float_mode();
    if (UNLIKELY(core->exceptions))
        vp->exceptions = *core->exceptions;
    context_leave(&vp->context, &vp->core->context, for_good);
    context_switch(&vp->context, &vp->core->context);
}

#endif
