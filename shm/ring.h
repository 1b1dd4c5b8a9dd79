/* A ring has one writer at a time and one reader. `head` and `tail` count bytes and never wrap.
 *
 * Writer: see room between head and tail, fill the slot at head, then publish it by storing head. Writers exclude each
 * other by running on the ring's CPU inside a restartable sequence, or else by holding `owner`. One that is killed
 * before that store has left nothing that a reader will look at.
 *
 * Drops: a writer that finds no room adds 1 to `dropped`. While `dropped` differs from `noted`, the next record must
 * be a gap record (type TT_LOST) that carries the total, and only then is `noted` set. Totals can be repeated
 * harmlessly, so those two steps need not be atomic.
 *
 * Reader: load `dropped`, then `head`; take the records; store `tail` once they are safe elsewhere. When it has
 * reached that head, drops that no gap record has told of belong right there.
 */
#ifndef TT_SHM_RING_H
#define TT_SHM_RING_H

#include "shm/record.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    _Alignas(128) _Atomic uint64_t head;
    _Atomic uint64_t dropped;
    _Atomic uint64_t noted;
    _Atomic uint64_t woke_at; /* head when the reader was last woken */
    _Atomic uint32_t owner;
    _Atomic uint64_t limit; /* the writers' own note: below this head there is room, and no one to wake */
    _Alignas(128) _Atomic uint64_t tail;
} tt_ring_t;

_Static_assert(sizeof(tt_ring_t) == 256 && offsetof(tt_ring_t, tail) == 128, "shared layout");

/* Whether `head` can be written. A head that is older than the tail has room too: its commit will fail. */
static inline bool tt_ring_has_room(const tt_ring_t *ring, uint64_t head, uint64_t ring_bytes)
{
    /* Acquire: the reader must be done with a slot before we fill it again. */
    return (int64_t)(head - atomic_load_explicit(&ring->tail, memory_order_acquire)) < (int64_t)ring_bytes;
}

static inline bool tt_ring_owes_gap(const tt_ring_t *ring)
{
    return atomic_load_explicit(&ring->dropped, memory_order_relaxed) !=
           atomic_load_explicit(&ring->noted, memory_order_relaxed);
}

#endif
