#include "daemon/store/buffers.h"

#include "daemon/io/log.h"

#include <stdint.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define SMALL_BYTES ((size_t)256 << 10)
#define LARGE_BYTES (2 * HUGE_PAGE)
#define MOST_LARGE 16

typedef struct spare {
    struct spare *next;
} spare_t;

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

buffer_t buffer_take(buffers_t *buffers, buffer_wish_t wish)
{
    const bool is_large = wish == BUFFER_LARGE || (wish == BUFFER_LARGE_IF_FREE && buffers->large.in_use < MOST_LARGE);
    pool_t *const pool = is_large ? &buffers->large : &buffers->small;
    const size_t size = is_large ? LARGE_BYTES : SMALL_BYTES;
    pool->in_use++;
    return (buffer_t){pool->spares ? pop(pool) : map(size), size};
}

void buffer_give_back(buffers_t *buffers, buffer_t *buffer)
{
    if (!buffer->memory)
        return;
    pool_t *const pool = buffer->size == LARGE_BYTES ? &buffers->large : &buffers->small;
    spare_t *const spare = (spare_t *)buffer->memory;
    spare->next = pool->spares;
    pool->spares = spare;
    pool->spare_count++;
    pool->in_use--;
    buffer->memory = NULL;
}

static void trim(pool_t *pool, size_t size)
{
    for (size_t unneeded = pool->fewest_spares; unneeded; unneeded--)
        munmap(pop(pool), size);
    pool->fewest_spares = pool->spare_count;
}

void buffers_trim(buffers_t *buffers)
{
    trim(&buffers->small, SMALL_BYTES);
    trim(&buffers->large, LARGE_BYTES);
}
