/* A hash map from a pair of integers to a value of fixed size. A value keeps its address until it is removed. */
#ifndef TT_BASE_MAP_H
#define TT_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t a, b;
    void *value; /* NULL: the slot is free */
} map_entry_t;

typedef struct {
    size_t value_size, count, capacity;
    map_entry_t *slots;
    void *spare; /* the value last removed, for the next to use: calloc() is slow */
} map_t;

/* An empty map: map_t threads = MAP_OF(thread_t); */
#define MAP_OF(type) ((map_t){.value_size = sizeof(type)})

static inline size_t map_home(const map_t *map, uint64_t a, uint64_t b)
{
    const uint64_t mixed = (a * UINT64_C(0x9e3779b97f4a7c15)) ^ (b * UINT64_C(0xc2b2ae3d27d4eb4f));
    return (size_t)(((mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93)) >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it would go. The map must have slots. */
static inline map_entry_t *map_slot(const map_t *map, uint64_t a, uint64_t b)
{
    size_t at = map_home(map, a, b);
    while (map->slots[at].value && (map->slots[at].a != a || map->slots[at].b != b))
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

/* NULL when absent. */
static inline void *map_find(const map_t *map, uint64_t a, uint64_t b)
{
    return map->count ? map_slot(map, a, b)->value : NULL;
}

/* The key's value, which starts as zeros. */
void *map_get(map_t *map, uint64_t a, uint64_t b) __attribute__((returns_nonnull));

/* Frees the key's value, if it has one. */
void map_remove(map_t *map, uint64_t a, uint64_t b);

/* for (const map_entry_t *e = NULL; (e = map_next(&map, e));), with no key added or removed meanwhile. */
const map_entry_t *map_next(const map_t *map, const map_entry_t *previous);

/* Leaves the map empty and usable. */
void map_free(map_t *map);

#endif
