/* A growing array. All zeros is an empty one. The macros take its address, and evaluate it more than once. */
#ifndef TT_BASE_VECTOR_H
#define TT_BASE_VECTOR_H

#include <stddef.h>
#include <stdlib.h>

#define VECTOR(type)                                                                                                   \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        size_t count, capacity;                                                                                        \
    }

#define VECTOR_ITEM_SIZE(v) sizeof(__typeof__(*(v)->items))

/* Makes room for `wanted` items in all. */
#define VECTOR_RESERVE(v, wanted)                                                                                      \
    ((wanted) > (v)->capacity                                                                                          \
         ? (void)((v)->items = vector_grow((v)->items, &(v)->capacity, wanted, VECTOR_ITEM_SIZE(v)))                   \
         : (void)0)

/* Appends a value: VECTOR_PUSH(&points, (point_t){1, 2}). */
#define VECTOR_PUSH(v, ...)                                                                                            \
    (VECTOR_RESERVE(v, (v)->count + 1), (v)->items[(v)->count] = (__VA_ARGS__), (void)(v)->count++)

/* The address of item `index`, after adding zeroed items up to it if need be. */
#define VECTOR_AT(v, index)                                                                                            \
    ((index) >= (v)->count ? (void)((v)->items = vector_extend((v)->items, &(v)->count, &(v)->capacity,                \
                                                               (size_t)(index) + 1, VECTOR_ITEM_SIZE(v)))              \
                           : (void)0,                                                                                  \
     &(v)->items[index])

#define VECTOR_LAST(v) (&(v)->items[(v)->count - 1])
#define VECTOR_SORT(v, compare) ((v)->count ? qsort((v)->items, (v)->count, VECTOR_ITEM_SIZE(v), compare) : (void)0)
#define VECTOR_FREE(v) (free((v)->items), (v)->items = NULL, (void)((v)->count = (v)->capacity = 0))

/* For qsort: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t size) __attribute__((returns_nonnull));
void *vector_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

#endif
