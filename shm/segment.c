#include "shm/segment.h"

const char *const tt_on_full_names[TT_ON_FULL_COUNT] = {"drop", "block"};
const char *const tt_grain_names[TT_GRAIN_COUNT] = {"call-site", "call-path", "function"};

uint64_t tt_recorded_types(tt_detail_t detail)
{
    uint64_t types = 0;
    for (uint32_t type = 0; type < TT_TYPE_LIMIT; type++)
        if (tt_type_is(type, TT_TRAIT_PROGRAM) && tt_types[type].detail <= detail)
            types |= UINT64_C(1) << type;
    return types;
}

uint64_t tt_gate(tt_detail_t detail, uint64_t generation)
{
    /* Spans carry their VP, so units are followed even where they are not recorded. */
    const uint32_t followed = detail == TT_DETAIL_OFF ? 0 : 1u << TT_WORK_START | 1u << TT_WORK_END;
    return generation << 34 | (uint64_t)detail << 32 | (uint32_t)tt_recorded_types(detail) | followed;
}

static bool is_power_of_two_within(uint64_t value, uint64_t least, uint64_t most)
{
    return value >= least && value <= most && (value & (value - 1)) == 0;
}

bool tt_shape_is_valid(const tt_shape_t *shape)
{
    return shape->ring_count >= 2 && shape->ring_count <= TT_MAX_RINGS &&
           is_power_of_two_within(shape->record_bytes, TT_RECORD_NARROW, TT_RECORD_WIDE) &&
           is_power_of_two_within(shape->ring_bytes, TT_MIN_RING_BYTES, TT_MAX_RING_BYTES) &&
           is_power_of_two_within(shape->names_bytes, TT_MIN_NAMES_BYTES, TT_MAX_NAMES_BYTES);
}

static uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

tt_layout_t tt_layout(const tt_shape_t *shape)
{
    tt_layout_t layout = {.rings = sizeof(tt_header_t)};
    layout.checkpoints = layout.rings + shape->ring_count * sizeof(tt_ring_t);
    layout.modules = layout.checkpoints + 2 * TT_CHECKPOINT_BYTES(shape->ring_count);
    layout.names = layout.modules + TT_MAX_MODULES * sizeof(tt_name_t);
    layout.slots = round_up(layout.names + shape->names_bytes, 65536);
    layout.end = layout.slots + shape->ring_count * shape->ring_bytes;
    return layout;
}
