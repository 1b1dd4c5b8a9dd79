#include "kernel/producer.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/message.h"
#include "base/minmax.h"
#include "kernel/link.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define MOST_RING_BYTES (4 * MIB)
#define LEAST_RING_BYTES (MIB / 4)
#define ALL_RINGS_BYTES (32 * MIB)
#define NAMES_BYTES (4 * MIB)
#define MODULES_RESERVE_BYTES MIB /* threads' names cannot use it up */
#define MOST_MODULE_BYTES 4096u
#define BATCH_INTERVAL_NS (250 * TT_NS_PER_MS)
#define BATCHES_IN_A_RING 8
#define PATIENCE_NS TT_NS_PER_S
#define WAIT_SLICE_NS 10000000

typedef struct {
    uint64_t head, published;
    uint64_t limit; /* below this head there is room */
    uint64_t lost, noted;
    uint64_t woke_at;
} cursor_t;

struct producer {
    link_t link;
    int fd, lock;
    char *memory;
    tt_shape_t shape;
    tt_layout_t layout;
    tt_header_t *header;
    tt_ring_t *rings;
    cursor_t *cursors;
    uint64_t last_ns;
    uint32_t last_cpu;
    uint64_t unpublished; /* bytes */
    uint64_t batch_due_ns;
    uint64_t gave_up_at; /* 1 + the collector's progress then */

    intern_t texts;
    VECTOR(tt_name_t) names; /* by the text's number */
    uint64_t names_used;
    map_t modules; /* a module's name to its sites' base */
    bool has_said_names, has_said_modules;
};

static bool make_segment(producer_t *producer)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < producer->layout.end) {
        errno = EFBIG; /* ftruncate would raise SIGXFSZ */
        return false;
    }
    producer->fd = memfd_create("ticktrail", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (producer->fd < 0 || ftruncate(producer->fd, (off_t)producer->layout.end) != 0 ||
        fcntl(producer->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    char *const memory = mmap(NULL, producer->layout.end, PROT_READ | PROT_WRITE, MAP_SHARED, producer->fd, 0);
    if (memory == MAP_FAILED)
        return false;
    producer->memory = memory;
    producer->header = (tt_header_t *)memory;
    producer->rings = (tt_ring_t *)(memory + producer->layout.rings);
    /* On an open file of its own, since the collector shares the other. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", producer->fd);
    producer->lock = open(path, O_RDONLY | O_CLOEXEC);
    return producer->lock >= 0 && flock(producer->lock, LOCK_SH) == 0;
}

producer_t *producer_new(const char *socket, uint32_t cpu_count, char *problem, size_t size)
{
    producer_t *const producer = xcalloc(1, sizeof *producer);
    *producer = (producer_t){.fd = -1,
                             .lock = -1,
                             .shape = {cpu_count + 1, TT_RECORD_NARROW, MOST_RING_BYTES, NAMES_BYTES},
                             .cursors = xcalloc(cpu_count, sizeof(cursor_t)),
                             .names_used = sizeof(uint32_t),
                             .modules = MAP_OF(uint64_t)};
    while (producer->shape.ring_bytes > LEAST_RING_BYTES && producer->shape.ring_bytes * cpu_count > ALL_RINGS_BYTES)
        producer->shape.ring_bytes /= 2;
    producer->layout = tt_layout(&producer->shape);
    if (!link_init(&producer->link, socket))
        snprintf(problem, size, "the path of the collector's socket is too long");
    else if (!make_segment(producer))
        snprintf(problem, size, "cannot make the rings for kernel events: %s", strerror(errno));
    else
        return producer;
    producer_free(producer);
    return NULL;
}

void producer_free(producer_t *producer)
{
    if (producer->memory)
        munmap(producer->memory, producer->layout.end);
    if (producer->lock >= 0)
        close(producer->lock);
    if (producer->fd >= 0)
        close(producer->fd);
    link_close(&producer->link); /* last: it makes the collector look at the lock */
    intern_free(&producer->texts);
    VECTOR_FREE(&producer->names);
    map_free(&producer->modules);
    free(producer->cursors);
    free(producer);
}

static tt_name_t store(producer_t *producer, const char *bytes, size_t length, uint64_t room)
{
    const uint32_t known = intern_find(&producer->texts, bytes, length);
    if (known || !length)
        return known ? producer->names.items[known] : 0;
    const uint64_t size = (sizeof(uint32_t) + length + 3) / 4 * 4;
    if (producer->names_used + size > room)
        return 0;
    const tt_name_t id = (tt_name_t)(producer->names_used / 4);
    uint32_t *const entry = (uint32_t *)(producer->memory + producer->layout.names) + id;
    *entry = tt_name_word(id, (uint32_t)length);
    memcpy(entry + 1, bytes, length);
    producer->names_used += size;
    const uint32_t number = intern(&producer->texts, bytes, length);
    return *VECTOR_AT(&producer->names, number) = id;
}

tt_name_t producer_name(producer_t *producer, const char *text)
{
    const tt_name_t id = store(producer, text, strnlen(text, TT_MAX_NAME_LENGTH), NAMES_BYTES - MODULES_RESERVE_BYTES);
    if (!id && *text && !producer->has_said_names) {
        message("the job's threads have too many different names: further ones are left out");
        producer->has_said_names = true;
    }
    return id;
}

uint64_t producer_module(producer_t *producer, const char *path, const uint8_t *build_id, size_t build_id_bytes)
{
    char blob[MOST_MODULE_BYTES];
    const tt_module_head_t head = {.build_id_length = build_id_bytes};
    const size_t path_at = sizeof head + build_id_bytes, length = path_at + strnlen(path, sizeof blob - path_at);
    memcpy(blob, &head, sizeof head);
    memcpy(blob + sizeof head, build_id, build_id_bytes);
    memcpy(blob + path_at, path, length - path_at);
    const uint64_t index = producer->modules.count;
    const tt_name_t id = store(producer, blob, length, index < TT_MAX_MODULES ? NAMES_BYTES : 0);
    if (!id) {
        if (!producer->has_said_modules)
            message("the job runs code from more than %u files: further ones get bare addresses", (unsigned)index);
        producer->has_said_modules = true;
        return 0;
    }
    uint64_t *const base = map_get(&producer->modules, id, 0);
    if (!*base) {
        *base = tt_site(TT_SITE_MODULE, index << TT_SITE_OFFSET_BITS);
        atomic_store((_Atomic tt_name_t *)(producer->memory + producer->layout.modules) + index, id);
        atomic_fetch_add(&producer->header->revision, 1);
    }
    return *base;
}

void producer_annotate(producer_t *producer, const char *key, const char *value)
{
    const uint64_t key_id = store(producer, key, strlen(key), NAMES_BYTES);
    const uint64_t value_id = store(producer, value, strlen(value), NAMES_BYTES);
    for (size_t i = 0; i < TT_MAX_ANNOTATIONS; i++) {
        const uint64_t found = atomic_load(&producer->header->annotations[i]);
        if (!found || found >> 32 == key_id) {
            atomic_store(&producer->header->annotations[i], key_id << 32 | value_id);
            atomic_fetch_add(&producer->header->revision, 1);
            return;
        }
    }
}

/* The time of day at `ns`, from the tightest of a few brackets: readers line runs up by it. */
static uint64_t unix_time_at(uint64_t ns)
{
    uint64_t best = 0, narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        const uint64_t before = tt_host_ns(), unix_ns = tt_posix_ns(CLOCK_REALTIME), width = tt_host_ns() - before;
        if (width < narrowest) {
            narrowest = width;
            best = unix_ns - (before + width / 2 - ns);
        }
    }
    return best;
}

bool producer_begin(producer_t *producer, uint64_t start_ns, const char *command, size_t command_bytes)
{
    const uint64_t unix_ns = unix_time_at(start_ns);
    producer->header->identity =
        (tt_identity_t){.magic = TT_SEGMENT_MAGIC,
                        .version = TT_SEGMENT_VERSION,
                        .pid = (uint32_t)getpid(),
                        .id = (unix_ns ^ (uint64_t)getpid() << 40) * UINT64_C(0x9e3779b97f4a7c15),
                        .shape = producer->shape,
                        .start = {start_ns, start_ns},
                        .start_unix_ns = unix_ns,
                        .program = producer_name(producer, "kernel"),
                        .command = store(producer, command, min_u64(command_bytes, TT_MAX_BLOB_LENGTH), NAMES_BYTES),
                        .clock = TT_CLOCK_MONOTONIC,
                        .detail = TT_DETAIL_FULL,
                        .locked = true};
    producer->last_ns = start_ns;
    atomic_store(&producer->header->gate, tt_gate(TT_DETAIL_FULL, 0));
    atomic_store(&producer->header->watermark, start_ns);
    return link_open(&producer->link, producer->fd);
}

static void show_heads(producer_t *producer)
{
    bool should_wake = false;
    producer->unpublished = 0;
    for (uint32_t cpu = 0; cpu + 1 < producer->shape.ring_count; cpu++) {
        cursor_t *const cursor = &producer->cursors[cpu];
        tt_ring_t *const ring = &producer->rings[cpu];
        if (cursor->published == cursor->head)
            continue;
        /* Release: the collector must see the records before the head. */
        atomic_store_explicit(&ring->head, cursor->published = cursor->head, memory_order_release);
        const uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
        if (cursor->head - tail > producer->shape.ring_bytes / 2 && cursor->woke_at <= tail) {
            cursor->woke_at = cursor->head;
            should_wake = true;
        }
    }
    /* Release: it must see every head before the watermark. */
    atomic_store_explicit(&producer->header->watermark, producer->last_ns, memory_order_release);
    if (should_wake)
        link_wake(&producer->link);
}

static bool has_room(producer_t *producer, uint32_t cpu, uint64_t bytes)
{
    cursor_t *const cursor = &producer->cursors[cpu];
    /* Acquire: the collector must be done with a slot before we fill it again. */
    cursor->limit = atomic_load_explicit(&producer->rings[cpu].tail, memory_order_acquire) + producer->shape.ring_bytes;
    return cursor->head + bytes <= cursor->limit;
}

/* The target does not wait with us: its records gather in the kernel's buffers, which count what they lose. */
static bool wait_for_room(producer_t *producer, uint32_t cpu, uint64_t bytes)
{
    tt_header_t *const header = producer->header;
    for (uint64_t since_ns = 0;;) {
        const uint32_t progress = atomic_load(&header->progress);
        if (has_room(producer, cpu, bytes))
            return true;
        if (producer->gave_up_at == 1 + (uint64_t)progress)
            return false;
        since_ns = since_ns ? since_ns : tt_host_ns();
        show_heads(producer);
        if (link_tend(&producer->link, false) == LINK_REFUSED || tt_host_ns() - since_ns > PATIENCE_NS)
            producer->gave_up_at = 1 + (uint64_t)progress;
        atomic_store(&header->waiting, 1);
        syscall(SYS_futex, &header->progress, FUTEX_WAIT, progress, &(struct timespec){.tv_nsec = WAIT_SLICE_NS});
    }
}

static tt_record_t *next_slot(producer_t *producer, uint32_t cpu, uint64_t ns)
{
    /* The collector breaks a tie between two cores by their numbers, which could put a frame after its use. */
    producer->last_ns = max_u64(ns, producer->last_ns + (cpu != producer->last_cpu));
    producer->last_cpu = cpu;
    cursor_t *const cursor = &producer->cursors[cpu];
    const uint64_t ring_bytes = producer->shape.ring_bytes;
    char *const slot = producer->memory + producer->layout.slots + cpu * ring_bytes + (cursor->head & (ring_bytes - 1));
    cursor->head += TT_RECORD_NARROW;
    producer->unpublished += TT_RECORD_NARROW;
    tt_record_t *const record = memset(slot, 0, TT_RECORD_NARROW);
    record->ticks = producer->last_ns;
    return record;
}

static void note_gap(producer_t *producer, uint32_t cpu, uint64_t ns)
{
    tt_record_t *const gap = next_slot(producer, cpu, ns);
    gap->kind = tt_kind(TT_LOST, 0);
    gap->arg = producer->cursors[cpu].noted = producer->cursors[cpu].lost;
}

bool producer_reserve(producer_t *producer, uint32_t cpu, uint32_t count)
{
    const uint64_t bytes = (count + UINT64_C(1)) * TT_RECORD_NARROW; /* and a gap record */
    return producer->cursors[cpu].head + bytes <= producer->cursors[cpu].limit || wait_for_room(producer, cpu, bytes);
}

tt_record_t *producer_append(producer_t *producer, uint32_t cpu, uint64_t ns)
{
    if (producer->cursors[cpu].noted != producer->cursors[cpu].lost)
        note_gap(producer, cpu, ns);
    return next_slot(producer, cpu, ns);
}

void producer_lose(producer_t *producer, uint32_t cpu, uint64_t ns, uint64_t count)
{
    producer->cursors[cpu].lost += count;
    if (producer_reserve(producer, cpu, 0)) {
        note_gap(producer, cpu, ns);
        return;
    }
    if (producer->cursors[cpu].published != producer->cursors[cpu].head)
        show_heads(producer);
    /* Release: the collector must see the head that these drops follow. */
    atomic_store_explicit(&producer->rings[cpu].dropped, producer->cursors[cpu].lost, memory_order_release);
}

bool producer_publish(producer_t *producer, uint64_t settled_ns)
{
    const bool is_awaited = atomic_load(&producer->header->keeps_window);
    if (is_awaited) /* so that the collector can tell a quiet job from a late recorder */
        producer->last_ns = max_u64(producer->last_ns, elapsed(1, settled_ns));
    /* Each batch costs the collector several wake-ups and writes, however small it is. */
    const uint64_t now_ns = tt_host_ns();
    if (is_awaited || now_ns >= producer->batch_due_ns ||
        producer->unpublished >= producer->shape.ring_bytes / BATCHES_IN_A_RING) {
        producer->batch_due_ns = now_ns + BATCH_INTERVAL_NS;
        show_heads(producer);
    }
    return link_tend(&producer->link, false) != LINK_REFUSED;
}

bool producer_end(producer_t *producer, uint64_t end_ns)
{
    show_heads(producer);
    atomic_store(&producer->header->exit_ticks, max_u64(end_ns, producer->last_ns));
    atomic_store(&producer->header->exited, 1);
    const link_state_t state = link_tend(&producer->link, true);
    if (state == LINK_DOWN)
        message("the collector has gone, so the last kernel events are lost");
    return state == LINK_UP;
}
