#include "runtime/sched/pool.h"

#include "runtime/sched/locks.h"
#include "runtime/sched/stacks.h"

#include <stdlib.h>
#include <string.h>

/* A slab's stacks take at most this much address space, unless one alone is larger. */
#define SLAB_LOG 23

/* The VPs lie together, away from their stacks: dense for the cache, and out of an overflow's way. */
typedef struct slab {
    struct slab *next;
    stacks_t stacks;
    tt_vp_t vps[];
} slab_t;

static spin_t lock;
static slab_t *slabs;
static free_list_t shared[STACK_CLASSES];

static void move_batch(free_list_t *from, free_list_t *to)
{
    spin_lock(&lock);
    for (unsigned i = 0; i < POOL_BATCH && from->top; i++)
        free_list_push(to, free_list_pop(from));
    spin_unlock(&lock);
}

static void add_slab(free_list_t *list, unsigned stack_class)
{
    const size_t size = (size_t)1 << (MIN_STACK_LOG + stack_class);
    const size_t fit = ((size_t)1 << SLAB_LOG) / size, count = fit < 1 ? 1 : fit < POOL_BATCH ? fit : POOL_BATCH;
    slab_t *const slab = aligned_alloc(alignof(slab_t), sizeof(slab_t) + count * sizeof(tt_vp_t));
    if (!slab || !tt_stacks_map(&slab->stacks, size, count)) {
        free(slab);
        return;
    }
    for (size_t i = slab->stacks.count; i-- > 0;) {
        tt_vp_t *const vp = &slab->vps[i];
        *vp = (tt_vp_t){.request.vp = vp, .stack_class = stack_class};
        tt_stacks_assign(&slab->stacks, i, &vp->context);
        free_list_push(list, vp);
    }
    spin_lock(&lock);
    slab->next = slabs;
    slabs = slab;
    spin_unlock(&lock);
}

bool tt_pool_refill(core_t *core, unsigned stack_class)
{
    free_list_t *const list = &core->free[stack_class];
    move_batch(&shared[stack_class], list);
    if (!list->top)
        add_slab(list, stack_class);
    return list->top != NULL;
}

void tt_pool_spill(core_t *core, unsigned stack_class)
{
    move_batch(&core->free[stack_class], &shared[stack_class]);
}

void tt_pool_visit(void (*visit)(tt_vp_t *vp, void *state), void *state)
{
    for (slab_t *slab = slabs; slab; slab = slab->next) {
        for (size_t i = 0; i < slab->stacks.count; i++)
            visit(&slab->vps[i], state);
    }
}

void tt_pool_close(void)
{
    while (slabs) {
        slab_t *const slab = slabs;
        slabs = slab->next;
        tt_stacks_unmap(&slab->stacks);
        free(slab);
    }
    memset(shared, 0, sizeof shared);
}
