/* VPs with their stacks. Each core keeps a few of each size, and trades batches with a shared pool. */
#ifndef TT_SCHED_POOL_H
#define TT_SCHED_POOL_H

#include "runtime/sched/state.h"

#define POOL_BATCH 32

/* Puts at least one VP on the core's list, or returns false. */
bool tt_pool_refill(core_t *core, unsigned stack_class);
void tt_pool_spill(core_t *core, unsigned stack_class);

/* With the cores stopped: visits every VP that was ever handed out; gives all memory back. */
void tt_pool_visit(void (*visit)(tt_vp_t *vp, void *state), void *state);
void tt_pool_close(void);

/* `size` is at most 1 << MAX_STACK_LOG. */
ALWAYS_INLINE unsigned stack_class_for(size_t size)
{
    return size <= 1 << MIN_STACK_LOG ? 0 : (unsigned)(64 - __builtin_clzl(size - 1) - MIN_STACK_LOG);
}

ALWAYS_INLINE void free_list_push(free_list_t *list, tt_vp_t *vp)
{
    vp->next = list->top;
    list->top = vp;
    list->count++;
}

ALWAYS_INLINE tt_vp_t *free_list_pop(free_list_t *list)
{
    tt_vp_t *const vp = list->top;
    list->top = vp->next;
    list->count--;
    return vp;
}

ALWAYS_INLINE void pool_give(core_t *core, tt_vp_t *vp)
{
    free_list_t *const list = &core->free[vp->stack_class];
    vp->state = VP_FREE;
    free_list_push(list, vp);
    if (UNLIKELY(list->count > 3 * POOL_BATCH))
        tt_pool_spill(core, vp->stack_class);
}

#endif
