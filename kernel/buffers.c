#include "kernel/buffers.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "base/sysfile.h"
#include "kernel/access.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MOST_BYTES (UINT64_C(4) << 20)
#define AMPLE_BYTES (UINT64_C(512) << 10)
#define LEAST_BYTES (UINT64_C(64) << 10)
#define ALL_SAMPLES_BYTES (UINT64_C(32) << 20)
#define PREFETCH_BYTES 1024u
#define CACHE_LINE_BYTES 64u
#define RELEASE_BYTES (UINT64_C(64) << 10)

/* Offline ones too, since they may come back. */
static uint32_t count_cpus(void)
{
    char list[4096];
    size_t at = tt_read_sysfile("/sys/devices/system/cpu/present", list, sizeof list);
    if (!at)
        return (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
    for (at--; at && isdigit((unsigned char)list[at - 1]);)
        at--;
    return (uint32_t)strtoul(list + at, NULL, 10) + 1;
}

static size_t mapped_bytes(const buffers_t *buffers, uint32_t index)
{
    return (size_t)getpagesize() + buffers->bytes[index % LANE_COUNT];
}

static int map_one(buffers_t *buffers, uint32_t index)
{
    buffer_t *const buffer = &buffers->all[index];
    const uint64_t bytes = buffers->bytes[index % LANE_COUNT];
    const bool is_steady = index % LANE_COUNT == LANE_SAMPLES && bytes > AMPLE_BYTES;
    const struct perf_event_attr attributes = {.size = sizeof attributes,
                                               .type = PERF_TYPE_SOFTWARE,
                                               .config = PERF_COUNT_SW_DUMMY,
                                               .disabled = true,
                                               .exclude_kernel = true,
                                               .use_clockid = true,
                                               .clockid = CLOCK_MONOTONIC,
                                               .watermark = true,
                                               .wakeup_watermark = (uint32_t)(bytes / (is_steady ? 2 : 4))};
    buffer->fd = perf_open(&attributes, 0, (int)(index / LANE_COUNT));
    if (buffer->fd < 0)
        return errno == ENODEV ? 0 : errno;
    void *const memory = mmap(NULL, mapped_bytes(buffers, index), PROT_READ | PROT_WRITE, MAP_SHARED, buffer->fd, 0);
    if (memory == MAP_FAILED)
        return errno == EPERM ? ENOMEM : errno;
    buffer->page = memory;
    buffer->data = (const uint8_t *)memory + getpagesize();
    return 0;
}

static void unmap_all(buffers_t *buffers)
{
    for (uint32_t i = 0; i < buffers->cpu_count * LANE_COUNT; i++) {
        if (buffers->all[i].page)
            munmap(buffers->all[i].page, mapped_bytes(buffers, i));
        if (buffers->all[i].fd >= 0)
            close(buffers->all[i].fd);
        buffers->all[i] = (buffer_t){.fd = -1};
    }
}

int buffers_open(buffers_t *buffers, bool has_blocks)
{
    *buffers = (buffers_t){.cpu_count = count_cpus(), .scratch = xcalloc(UINT16_MAX + 1, 1)};
    const uint32_t count = buffers->cpu_count * LANE_COUNT;
    buffers->all = xcalloc(count, sizeof *buffers->all);
    buffers->heap = xcalloc(count, sizeof *buffers->heap);
    for (uint32_t i = 0; i < count; i++)
        buffers->all[i].fd = -1;
    uint64_t bytes = MOST_BYTES;
    while (bytes > AMPLE_BYTES && bytes * buffers->cpu_count > ALL_SAMPLES_BYTES)
        bytes /= 2;
    /* The allowance is shared with the user's other processes, so only trying tells what is left. */
    int error = ENOMEM;
    for (; error == ENOMEM && bytes >= LEAST_BYTES; bytes /= 2) {
        unmap_all(buffers);
        buffers->bytes[LANE_SCHEDULE] = max_u64(bytes / 2, (uint64_t)getpagesize());
        buffers->bytes[LANE_SAMPLES] = bytes;
        buffers->bytes[LANE_BLOCKS] = has_blocks ? bytes : 0;
        error = 0;
        for (uint32_t i = 0; !error && i < count; i++)
            error = buffers->bytes[i % LANE_COUNT] ? map_one(buffers, i) : 0;
    }
    return error;
}

void buffers_close(buffers_t *buffers)
{
    unmap_all(buffers);
    free(buffers->all);
    free(buffers->heap);
    free(buffers->scratch);
}

/* The record at the tail, in one piece, or NULL at the head. */
static inline const struct perf_event_header *front(const buffers_t *buffers, buffer_t *buffer, uint64_t bytes)
{
    if (buffer->tail == buffer->head)
        return NULL;
    const uint64_t at = buffer->tail & (bytes - 1);
    const struct perf_event_header *const header = (const void *)(buffer->data + at);
    if (at + header->size <= bytes)
        return header;
    memcpy(buffers->scratch, header, bytes - at);
    memcpy((uint8_t *)buffers->scratch + (bytes - at), buffer->data, at + header->size - bytes);
    return (const void *)buffers->scratch;
}

static inline uint64_t time_of(const struct perf_event_header *header)
{
    return !header ? UINT64_MAX : header->size < RECORD_LEAST_BYTES ? 0 : record_time(header);
}

/* Stacks are large and all of one size, so the hardware does not see the next coming. Its frames are mostly near its
 * start, and its length is at its end. */
static void prefetch_next_stack(const buffer_t *buffer, uint64_t bytes, uint64_t size)
{
    const uint64_t next = buffer->tail + size;
    if (next >= buffer->head)
        return;
    __builtin_prefetch(buffer->data + ((next + size - 1) & (bytes - 1)));
    for (uint64_t at = next; at < next + PREFETCH_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch(buffer->data + (at & (bytes - 1)));
}

static void release(buffer_t *buffer)
{
    /* Release: we must be done with the records before the kernel writes over them. */
    __atomic_store_n(&buffer->page->data_tail, buffer->tail, __ATOMIC_RELEASE);
}

static size_t gather(buffers_t *buffers, uint64_t horizon_ns)
{
    size_t size = 0;
    for (uint32_t i = 0; i < buffers->cpu_count * LANE_COUNT; i++) {
        buffer_t *const buffer = &buffers->all[i];
        if (!buffer->page)
            continue;
        /* Acquire: we must see the records behind the head. */
        buffer->head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
        const uint64_t ns = time_of(front(buffers, buffer, buffers->bytes[i % LANE_COUNT]));
        if (ns <= horizon_ns)
            buffers->heap[size++] = (heap_entry_t){ns, i};
    }
    heap_build(buffers->heap, size);
    return size;
}

void buffers_drain(buffers_t *buffers, uint64_t horizon_ns, const tracepoints_t *tracepoints, record_handler_t *handle,
                   void *owner)
{
    record_t record = {0};
    for (size_t size = gather(buffers, horizon_ns); size;) {
        heap_entry_t top = buffers->heap[0];
        const lane_t lane = (lane_t)(top.index % LANE_COUNT);
        buffer_t *const buffer = &buffers->all[top.index];
        const struct perf_event_header *const header = front(buffers, buffer, buffers->bytes[lane]);
        if (lane != LANE_SCHEDULE)
            prefetch_next_stack(buffer, buffers->bytes[lane], header->size);
        record.cpu = top.index / LANE_COUNT;
        if (header->size >= RECORD_LEAST_BYTES && record_decode(header, lane, tracepoints, &record)) {
            buffer->lost += record.kind == RECORD_LOST ? record.lost : 0;
            handle(owner, &record);
        }
        const uint64_t before = buffer->tail;
        buffer->tail += header->size;
        top.key = time_of(front(buffers, buffer, buffers->bytes[lane]));
        if (top.key > horizon_ns || before / RELEASE_BYTES != buffer->tail / RELEASE_BYTES)
            release(buffer);
        if (top.key > horizon_ns)
            top = buffers->heap[--size];
        heap_sift_down(buffers->heap, size, 0, top);
    }
}
