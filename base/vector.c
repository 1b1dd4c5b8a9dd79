#include "base/vector.h"

#include "base/alloc.h"

#include <string.h>

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    *capacity = wanted > *capacity * 2 ? wanted : *capacity * 2;
    return xrealloc(items, *capacity, size);
}

void *vector_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
{
    if (wanted > *capacity)
        items = vector_grow(items, capacity, wanted, size);
    memset((char *)items + *count * size, 0, (wanted - *count) * size);
    *count = wanted;
    return items;
}
