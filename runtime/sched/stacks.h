/* Stack memory: one mapping holds several stacks, each above its guard. */
#ifndef TT_SCHED_STACKS_H
#define TT_SCHED_STACKS_H

#include "runtime/sched/state.h"

/* Wide, so that a large frame does not step over it; also a whole number of pages everywhere. */
#define STACK_GUARD_SIZE ((size_t)64 << 10)

typedef struct {
    char *memory;
    size_t bytes, stride;
    size_t count;
    size_t split_guards; /* guards that are mappings of their own */
} stacks_t;

/* Maps up to `count` stacks of at least `size` bytes. False if not even one can be had, with its guard. */
bool tt_stacks_map(stacks_t *stacks, size_t size, size_t count);
void tt_stacks_unmap(stacks_t *stacks);

void tt_stacks_assign(const stacks_t *stacks, size_t index, context_t *context);

#endif
