#include "daemon/store/buffers.h"

#include "daemon/log.h"

#include <stdint.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define MOST_LARGE 16

typedef struct spare {
    struct spare *next;
} spare_t;

typedef struct {
    size_t size;
    size_t in_use;
    spare_t *spares;
    size_t spare_count, fewest_spares;
} pool_t;

static pool_t small = {.size = (size_t)256 << 10}, large = {.size = 2 * HUGE_PAGE};

/* Huge pages make a direct write several times cheaper to set up. */
static char *map(size_t size)
{
    const size_t extra = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *const start = mmap(NULL, size + extra, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        log_fatal("out of memory");
    if (!extra)
        return start;
    const size_t skipped = -(uintptr_t)start % HUGE_PAGE;
    if (skipped)
        munmap(start, skipped);
    munmap(start + skipped + size, extra - skipped);
    madvise(start + skipped, size, MADV_HUGEPAGE);
    return start + skipped;
}

static char *pop(pool_t *pool)
{
    spare_t *const spare = pool->spares;
    pool->spares = spare->next;
    if (--pool->spare_count < pool->fewest_spares)
        pool->fewest_spares = pool->spare_count;
    return (char *)spare;
}

buffer_t buffer_take(buffer_wish_t wish)
{
    const bool is_large = wish == BUFFER_LARGE || (wish == BUFFER_LARGE_IF_FREE && large.in_use < MOST_LARGE);
    pool_t *const pool = is_large ? &large : &small;
    pool->in_use++;
    return (buffer_t){pool->spares ? pop(pool) : map(pool->size), pool->size};
}

void buffer_give_back(buffer_t *buffer)
{
    if (!buffer->memory)
        return;
    pool_t *const pool = buffer->size == large.size ? &large : &small;
    spare_t *const spare = (spare_t *)buffer->memory;
    spare->next = pool->spares;
    pool->spares = spare;
    pool->spare_count++;
    pool->in_use--;
    buffer->memory = NULL;
}

static void trim(pool_t *pool)
{
    for (size_t unneeded = pool->fewest_spares; unneeded; unneeded--)
        munmap(pop(pool), pool->size);
    pool->fewest_spares = pool->spare_count;
}

void buffers_trim(void)
{
    trim(&small);
    trim(&large);
}
