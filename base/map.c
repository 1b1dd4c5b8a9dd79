#include "base/map.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static void grow(map_t *map)
{
    const map_t old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->slots = xcalloc(map->capacity, sizeof *map->slots);
    for (const map_entry_t *entry = NULL; (entry = map_next(&old, entry));)
        *map_slot(map, entry->a, entry->b) = *entry;
    free(old.slots);
}

void *map_get(map_t *map, uint64_t a, uint64_t b)
{
    void *const found = map_find(map, a, b);
    if (found)
        return found;
    if (map->count * 2 >= map->capacity)
        grow(map);
    map_entry_t *const slot = map_slot(map, a, b);
    *slot = (map_entry_t){a, b, map->spare ? memset(map->spare, 0, map->value_size) : xcalloc(1, map->value_size)};
    map->spare = NULL;
    map->count++;
    return slot->value;
}

void map_remove(map_t *map, uint64_t a, uint64_t b)
{
    map_entry_t *const slot = map->count ? map_slot(map, a, b) : NULL;
    if (!slot || !slot->value)
        return;
    free(map->spare);
    map->spare = slot->value;
    map->count--;
    /* Entries that had probed past the hole move back into it, so that no tombstones pile up. */
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        const size_t home = map_home(map, map->slots[at].a, map->slots[at].b);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
}

const map_entry_t *map_next(const map_t *map, const map_entry_t *previous)
{
    for (size_t at = previous ? (size_t)(previous - map->slots) + 1 : 0; at < map->capacity; at++)
        if (map->slots[at].value)
            return &map->slots[at];
    return NULL;
}

void map_free(map_t *map)
{
    for (size_t at = 0; at < map->capacity; at++)
        free(map->slots[at].value);
    free(map->slots);
    free(map->spare);
    *map = (map_t){.value_size = map->value_size};
}
