/* A binary min-heap in the caller's array. Equal keys come out by index. */
#ifndef TT_BASE_HEAP_H
#define TT_BASE_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint32_t index;
} heap_entry_t;

static inline bool heap_is_before(heap_entry_t a, heap_entry_t b)
{
    return ((unsigned __int128)a.key << 64 | a.index) < ((unsigned __int128)b.key << 64 | b.index);
}

/* Puts `entry` in place of heap[at], and restores the order below it. */
static inline void heap_sift_down(heap_entry_t *heap, size_t size, size_t at, heap_entry_t entry)
{
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && heap_is_before(heap[child + 1], heap[child]);
        if (!heap_is_before(heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

/* Puts `entry` at the new last place `at`, and restores the order above it. */
static inline void heap_sift_up(heap_entry_t *heap, size_t at, heap_entry_t entry)
{
    for (; at > 0 && heap_is_before(entry, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static inline void heap_build(heap_entry_t *heap, size_t size)
{
    for (size_t at = size / 2; at-- > 0;)
        heap_sift_down(heap, size, at, heap[at]);
}

#endif
