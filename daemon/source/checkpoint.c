#include "daemon/source/checkpoint.h"

#include "base/alloc.h"

#include <string.h>

const char *const run_outcome_names[RUN_OUTCOMES] = {"running", "exited", "exec", "died", "incomplete"};
const label_t run_outcome_labels[RUN_OUTCOMES] = {LABEL_OF_WORD("running"), LABEL_OF_WORD("exited"),
                                                  LABEL_OF_WORD("exec"), LABEL_OF_WORD("died"),
                                                  LABEL_OF_WORD("incomplete")};

static size_t size_of(const source_t *source)
{
    return TT_CHECKPOINT_BYTES(source->identity.shape.ring_count);
}

static checkpoint_t *stored(const source_t *source, uint32_t which)
{
    return (checkpoint_t *)(source->memory + source->layout.checkpoints + (which == 2 ? size_of(source) : 0));
}

static bool is_plausible(const source_t *source, const checkpoint_t *checkpoint)
{
    const filed_t *const filed = &checkpoint->filed;
    bool plausible = memchr(checkpoint->name, '\0', sizeof checkpoint->name) && filed->state < RUN_OUTCOMES &&
                     filed->formats < 1u << TT_FORMAT_COUNT;
    for (uint32_t i = 0; i < source->identity.shape.ring_count; i++) {
        const cursor_t *const cursor = &checkpoint->cursors[i];
        plausible &= cursor->tail % source->identity.shape.record_bytes == 0 && cursor->filed <= cursor->seq;
    }
    return plausible;
}

checkpoint_t *checkpoint_load(const source_t *source)
{
    checkpoint_t *const checkpoint = xcalloc(1, size_of(source));
    const uint32_t which = atomic_load(&source->header->checkpoint);
    if (which)
        memcpy(checkpoint, stored(source, which), size_of(source));
    if (!which || !is_plausible(source, checkpoint)) {
        memset(checkpoint, 0, size_of(source));
        checkpoint->anchor.ticks = source->identity.start.ticks;
    }
    return checkpoint;
}

void checkpoint_copy(const source_t *source, checkpoint_t *to, const checkpoint_t *from)
{
    memcpy(to, from, size_of(source));
}

void checkpoint_commit(source_t *source, const checkpoint_t *checkpoint)
{
    /* Into the other copy, so that a kill at any point leaves one that is whole. */
    const uint32_t which = atomic_load(&source->header->checkpoint) == 1 ? 2 : 1;
    memcpy(stored(source, which), checkpoint, size_of(source));
    atomic_store(&source->header->checkpoint, which);
    /* Release: the program must not refill a slot until we have read it and no successor will. */
    for (uint32_t i = 0; i < source->identity.shape.ring_count; i++)
        if (atomic_load_explicit(&source->rings[i].tail, memory_order_relaxed) != checkpoint->cursors[i].tail)
            atomic_store_explicit(&source->rings[i].tail, checkpoint->cursors[i].tail, memory_order_release);
    source_signal_progress(source);
}

uint64_t filed_lost(const filed_t *filed)
{
    return filed->lost[LOST_RING] + filed->lost[LOST_DISK] + filed->lost[LOST_RETENTION];
}

void filed_count_events(filed_t *filed, const event_t *events, size_t count, lost_place_t place)
{
    uint64_t written = 0;
    for (const event_t *event = events; event < events + count; event++) {
        written += tt_type_is(event->type, TT_TRAIT_RECORDED);
        if (__builtin_expect(event->type == TT_LOST, 0))
            filed->lost[place] += event->arg;
    }
    filed->written += written;
}
