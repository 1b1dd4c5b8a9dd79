#include "analysis/explain/parts.h"

uint32_t span_parts_add(span_parts_t *parts, part_key_t key, uint64_t ns)
{
    parts->index.value_size = sizeof(uint32_t);
    uint32_t *const number = map_get(&parts->index, (uint64_t)key.parent << 32 | key.label,
                                     (uint64_t)key.kind << 56 | (uint64_t)key.lock << 32 | key.span);
    if (!*number) {
        VECTOR_PUSH(&parts->all, (span_part_t){.key = key});
        *number = (uint32_t)parts->all.count;
    }
    span_part_t *const part = &parts->all.items[*number - 1];
    part->ns += ns;
    part->count++;
    return *number;
}

uint32_t span_parts_add_turn(span_parts_t *parts, part_key_t key, uint64_t ns, actor_t actor)
{
    const uint32_t number = span_parts_add(parts, key, ns);
    span_part_t *const part = &parts->all.items[number - 1];
    part->has_others |= part->count > 1 && !actors_are_same(part->actor, actor);
    if (ns >= part->turn_ns) {
        part->actor = actor;
        part->turn_ns = ns;
    }
    return number;
}

void span_parts_free(span_parts_t *parts)
{
    VECTOR_FREE(&parts->all);
    map_free(&parts->index);
}
