#include "daemon/window/window.h"

#include "base/alloc.h"
#include "base/minmax.h"

void window_init(window_t *window, quota_t *quota, uint32_t counters, uint64_t start_ns, uint64_t quantum_ns,
                 uint64_t from_ts)
{
    *window = (window_t){.quota = quota,
                         .stride = (uint32_t)(KEPT_FIXED_BYTES + counters * sizeof(uint64_t)),
                         .start_ns = start_ns,
                         .quantum_ns = quantum_ns,
                         .from_ts = from_ts};
}

static void release(chunk_t *chunk)
{
    if (--chunk->holders)
        return;
    quota_charge(chunk->quota, -(int64_t)WINDOW_CHUNK_BYTES);
    free(chunk);
}

void window_free(window_t *window)
{
    while (window_drop(window))
        continue;
    if (window->first)
        release(window->first);
}

static uint64_t cut_before(const window_t *window, uint64_t ts)
{
    return elapsed((window->start_ns + ts) % window->quantum_ns, ts);
}

void window_cut(window_t *window, uint64_t ts)
{
    window->cut_serial = window->serial;
    if (ts >= window->next_cut_ts)
        window->next_cut_ts = ts + window->quantum_ns - (window->start_ns + ts) % window->quantum_ns;
    if (!window_needs_chunk(window))
        return;
    chunk_t *const chunk = xchecked(malloc(WINDOW_CHUNK_BYTES));
    *chunk = (chunk_t){.quota = window->quota,
                       .holders = 1,
                       .back = CHUNK_ROOM,
                       .first_serial = window->serial,
                       .last_ts = window->last ? window->last->last_ts : 0};
    *(window->last ? &window->last->next : &window->first) = chunk;
    window->last = chunk;
    window->bytes += WINDOW_CHUNK_BYTES;
    quota_charge(window->quota, WINDOW_CHUNK_BYTES);
}

bool window_drop(window_t *window)
{
    chunk_t *const chunk = window->first;
    if (chunk == window->last)
        return false;
    window->first = chunk->next;
    window->from_ts = max_u64(window->from_ts, chunk->last_ts);
    window->bytes -= WINDOW_CHUNK_BYTES;
    release(chunk);
    return true;
}

void window_trim(window_t *window, uint64_t ts, uint64_t bytes)
{
    const uint64_t cut = cut_before(window, ts);
    while (window->first && (window->first->last_ts < cut || window->bytes - WINDOW_CHUNK_BYTES > bytes) &&
           window_drop(window))
        continue;
}

static const kept_t *kept_at(const chunk_t *chunk, uint32_t offset)
{
    return (const kept_t *)(chunk->bytes + offset);
}

void excerpt_offer(excerpt_t *excerpt, const kept_t *opening)
{
    if (opening->serial >= excerpt->first_serial || opening->ts > excerpt->to_ts)
        return;
    const size_t at = excerpt->carried.count;
    kept_copy(VECTOR_AT(&excerpt->carried, at), opening, excerpt->stride);
}

static uint64_t serial_after(const window_t *window, uint64_t ts)
{
    const chunk_t *chunk = window->first;
    while (chunk && chunk->last_ts <= ts)
        chunk = chunk->next;
    return chunk && chunk->next ? chunk->next->first_serial : window->serial;
}

excerpt_t window_excerpt(const window_t *window, uint64_t from_ts, uint64_t needed_ts, uint64_t to_ts,
                         uint64_t most_events)
{
    const uint64_t cut = cut_before(window, from_ts), end_serial = serial_after(window, to_ts);
    excerpt_t excerpt = {.stride = window->stride, .from_ts = max_u64(cut, window->from_ts), .to_ts = to_ts};
    chunk_t *chunk = window->first;
    for (; chunk != window->last &&
           (chunk->last_ts < cut || (end_serial - chunk->first_serial > most_events && chunk->last_ts < needed_ts));
         chunk = chunk->next)
        excerpt.from_ts = max_u64(excerpt.from_ts, chunk->last_ts);
    /* An event from before the cut may follow one from after it, if its core stalled. */
    const bool starts_at_chunk = excerpt.from_ts > cut;
    uint32_t offset = 0;
    while (chunk && !starts_at_chunk && offset < chunk->front && kept_at(chunk, offset)->ts < cut)
        offset += window->stride;
    excerpt.first_serial = chunk ? chunk->first_serial + offset / window->stride : 0;
    excerpt.from_ts = min_u64(excerpt.from_ts, to_ts);
    for (; chunk; chunk = chunk->next, offset = 0) {
        for (uint32_t at = chunk->back; at < CHUNK_ROOM; at += window->stride)
            if (kept_at(chunk, at)->closed_at > offset)
                excerpt_offer(&excerpt, kept_at(chunk, at));
        if (chunk->first_serial < end_serial) {
            chunk->holders++;
            VECTOR_PUSH(&excerpt.chunks, chunk);
        }
    }
    return excerpt;
}

const kept_t *excerpt_next(excerpt_t *excerpt)
{
    if (excerpt->next_carried < excerpt->carried.count)
        return &excerpt->carried.items[excerpt->next_carried++];
    for (; excerpt->next_chunk < excerpt->chunks.count; excerpt->next_chunk++, excerpt->next_offset = 0) {
        const chunk_t *const chunk = excerpt->chunks.items[excerpt->next_chunk];
        while (excerpt->next_offset < chunk->front) {
            const kept_t *const kept = kept_at(chunk, excerpt->next_offset);
            excerpt->next_offset += excerpt->stride;
            if (kept->serial >= excerpt->first_serial && kept->ts <= excerpt->to_ts)
                return kept;
        }
    }
    return NULL;
}

void excerpt_rewind(excerpt_t *excerpt)
{
    excerpt->next_carried = excerpt->next_chunk = excerpt->next_offset = 0;
}

void excerpt_free(excerpt_t *excerpt)
{
    for (size_t i = 0; i < excerpt->chunks.count; i++)
        release(excerpt->chunks.items[i]);
    VECTOR_FREE(&excerpt->chunks);
    VECTOR_FREE(&excerpt->carried);
}
