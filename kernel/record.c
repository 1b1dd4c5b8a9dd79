#include "kernel/record.h"

#include "base/minmax.h"

/* Every tracepoint's record starts alike. */
enum { RAW_TYPE = 0, RAW_FLAGS = 2, RAW_PID = 4 };
enum { FLAG_HARDIRQ = 0x08, FLAG_SOFTIRQ = 0x10, FLAG_NMI = 0x40 };
enum { STATE_UNINTERRUPTIBLE = 2 };

/* Past its end a cursor gives zeros, and is no longer `ok`. */
typedef struct {
    const uint8_t *at;
    uint64_t left;
    bool ok;
} cursor_t;

static cursor_t take_block(cursor_t *from, uint64_t bytes)
{
    if (bytes > from->left) {
        *from = (cursor_t){from->at, 0, false};
        return *from;
    }
    from->at += bytes;
    from->left -= bytes;
    return (cursor_t){from->at - bytes, bytes, true};
}

static inline uint64_t take(cursor_t *from, size_t bytes)
{
    uint64_t value = 0;
    const cursor_t block = take_block(from, bytes);
    if (block.ok)
        memcpy(&value, block.at, bytes);
    return value;
}

static inline uint32_t take_u32(cursor_t *from)
{
    return (uint32_t)take(from, 4);
}

static const char *take_text(cursor_t *from)
{
    from->ok &= memchr(from->at, '\0', from->left) != NULL;
    return (const char *)from->at;
}

static inline uint32_t field_at(cursor_t raw, uint32_t offset, size_t bytes)
{
    take_block(&raw, offset);
    return (uint32_t)take(&raw, bytes);
}

static inline void take_common(cursor_t *from, record_t *record)
{
    record->pid = take_u32(from);
    record->tid = take_u32(from);
    record->ns = take(from, 8);
    record->event_id = take(from, 8);
}

static inline cursor_t take_raw(cursor_t *from, record_t *record)
{
    const cursor_t raw = take_block(from, take_u32(from));
    const uint32_t flags = field_at(raw, RAW_FLAGS, 1);
    record->root_tid = field_at(raw, RAW_PID, 4);
    record->context = flags & (FLAG_HARDIRQ | FLAG_NMI) ? CONTEXT_HARDIRQ
                      : flags & FLAG_SOFTIRQ            ? CONTEXT_SOFTIRQ
                                                        : CONTEXT_TASK;
    return raw;
}

static void take_snapshot(cursor_t *from, snapshot_t *snapshot)
{
    const uint64_t abi = take(from, 8);
    *snapshot = (snapshot_t){0};
    for (uint32_t i = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && i < REG_COUNT; i++)
        register_set(&snapshot->registers, arch_perf_order(i), take(from, 8));
    const cursor_t stack = take_block(from, take(from, 8));
    snapshot->stack = stack.at;
    snapshot->stack_bytes = stack.left ? min_u64(take(from, 8), stack.left) : 0;
    if (abi != PERF_SAMPLE_REGS_ABI_64)
        snapshot->registers.known &= UINT64_C(1) << REG_PC;
}

static bool decode_sample(cursor_t body, lane_t lane, const tracepoints_t *tracepoints, record_t *record)
{
    take_common(&body, record);
    if (lane == LANE_SCHEDULE) {
        const cursor_t raw = take_raw(&body, record);
        const bool is_waking = field_at(raw, RAW_TYPE, 2) == tracepoints->waking.id;
        record->kind = is_waking ? RECORD_WAKING : RECORD_PACKET;
        record->source = is_waking ? SOURCE_WAKING : SOURCE_PACKETS;
        record->other_tid = field_at(raw, tracepoints->waking.field, 4);
        return body.ok;
    }
    record->kind = lane == LANE_BLOCKS ? RECORD_BLOCKING : RECORD_SAMPLE;
    record->source = lane == LANE_BLOCKS ? SOURCE_BLOCKS : SOURCE_SAMPLES;
    if (lane == LANE_BLOCKS) {
        const cursor_t chain = take_block(&body, ARCH_HIDES_SYSCALL ? 8 * min_u64(take(&body, 8), UINT16_MAX) : 0);
        record->kernel_chain = chain.at;
        record->kernel_depth = chain.left / 8;
        const cursor_t raw = take_raw(&body, record);
        record->is_uninterruptible = field_at(raw, tracepoints->switching.field, 4) == STATE_UNINTERRUPTIBLE;
    }
    take_snapshot(&body, &record->snapshot);
    return body.ok;
}

static bool decode_region(cursor_t body, bool has_build_id, region_t *region)
{
    take_block(&body, 8);
    *region = (region_t){.start = take(&body, 8)};
    region->end = region->start + take(&body, 8);
    region->offset = take(&body, 8);
    if (has_build_id) {
        region->build_id_bytes = (uint32_t)min_u64(take_u32(&body) & 0xff, MOST_BUILD_ID_BYTES);
        const cursor_t id = take_block(&body, MOST_BUILD_ID_BYTES);
        memcpy(region->build_id, id.at, min_u64(id.left, region->build_id_bytes));
    } else {
        take_block(&body, 8);
        region->inode = take(&body, 8);
        region->generation = take(&body, 8);
    }
    take_block(&body, 8);
    region->path = take_text(&body);
    return body.ok && region->start < region->end;
}

static bool decode_other(cursor_t body, const struct perf_event_header *header, record_t *record)
{
    switch (header->type) {
    case PERF_RECORD_SWITCH:
        record->kind = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? RECORD_SWITCH_IN
                       : header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? RECORD_PREEMPTED
                                                                            : RECORD_BLOCKED;
        return true;
    case PERF_RECORD_FORK:
        record->kind = RECORD_FORK;
        record->other_pid = field_at(body, 0, 4);
        record->other_tid = field_at(body, 8, 4);
        return true;
    case PERF_RECORD_EXIT:
        record->kind = RECORD_EXIT;
        return true;
    case PERF_RECORD_COMM:
        record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_COMM;
        record->other_pid = take_u32(&body);
        record->other_tid = take_u32(&body);
        record->name = take_text(&body);
        return body.ok;
    case PERF_RECORD_MMAP2:
        record->kind = RECORD_MMAP;
        return decode_region(body, header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID, &record->region);
    case PERF_RECORD_LOST:
        record->kind = RECORD_LOST;
        take_block(&body, 8);
        record->lost = take(&body, 8);
        return body.ok;
    case PERF_RECORD_THROTTLE:
        record->kind = RECORD_THROTTLE;
        return true;
    default:
        return false;
    }
}

bool record_decode(const struct perf_event_header *header, lane_t lane, const tracepoints_t *tracepoints,
                   record_t *record)
{
    cursor_t rest = {(const uint8_t *)(header + 1), header->size - sizeof *header, true};
    if (header->type == PERF_RECORD_SAMPLE) {
        record->is_in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        return decode_sample(rest, lane, tracepoints, record);
    }
    const cursor_t body = take_block(&rest, header->size - RECORD_LEAST_BYTES);
    take_common(&rest, record);
    record->source = lane == LANE_SCHEDULE ? SOURCE_TASKS : lane == LANE_SAMPLES ? SOURCE_SAMPLES : SOURCE_BLOCKS;
    return decode_other(body, header, record);
}
