#include "daemon/source/source.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/io/log.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

#define MOST_COLLAPSE_NS (50 * TT_NS_PER_MS)
#define MODULE_BLOB_BYTES 4096u
#define MODULE_NAME_BYTES 255u
#define ALL_MODULES_BYTES (1u << 20) /* every run.json and run_info repeats them */

static const char *check_identity(const tt_identity_t *identity)
{
    if (identity->magic != TT_SEGMENT_MAGIC)
        return "its segment has no ticktrail header";
    if (!tt_shape_is_valid(&identity->shape))
        return "its segment's rings have an impossible size or number";
    if (identity->clock >= TT_CLOCK_COUNT || identity->on_full >= TT_ON_FULL_COUNT ||
        identity->grain >= TT_GRAIN_COUNT || identity->detail >= TT_DETAIL_NONE)
        return "its segment's header has unknown settings";
    const tt_sync_t now = tt_clock_sync((tt_clock_t)identity->clock);
    return identity->start.ticks > now.ticks || identity->start.ns > now.ns ? "its clock is ahead of the collector's"
                                                                            : NULL;
}

/* Only sealed, ordinary shared memory can never fault or block under us. */
static bool is_sealed_memory(int fd)
{
    struct statfs filesystem;
    const int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && seals & F_SEAL_SHRINK && fstatfs(fd, &filesystem) == 0 && filesystem.f_type == TMPFS_MAGIC;
}

tt_header_t source_peek(int fd)
{
    tt_header_t header;
    return is_sealed_memory(fd) && pread(fd, &header, sizeof header, 0) == sizeof header ? header : (tt_header_t){0};
}

/* As mmap, at an address where the kernel can use huge pages. */
static char *map_aligned(int fd, size_t bytes)
{
    char *const room = mmap(NULL, bytes + TT_HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return room;
    const size_t before = -(uintptr_t)room % TT_HUGE_PAGE;
    char *const memory = mmap(room + before, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    const size_t used = memory == MAP_FAILED ? 0 : bytes + -bytes % (size_t)getpagesize();
    munmap(room, before);
    munmap(room + before + used, bytes + TT_HUGE_PAGE - before - used);
    return memory;
}

const char *source_open(source_t *source, int fd, uint64_t most_bytes)
{
    *source = (source_t){.fd = fd};
    struct stat status;
    if (!is_sealed_memory(fd) || fstat(fd, &status) != 0)
        return "its segment is not a sealed memfd";
    source->inode = status.st_ino;
    if (pread(fd, &source->identity, sizeof source->identity, 0) != sizeof source->identity)
        return "its segment is too short";
    const char *const problem = check_identity(&source->identity);
    if (problem)
        return problem;
    source->layout = tt_layout(&source->identity.shape);
    if ((uint64_t)status.st_size < source->layout.end)
        return "its segment is too short";
    if (source->layout.end > most_bytes)
        return "its segment is over the size limit (lower TICKTRAIL_RING_SIZE, or see ticktraild --max-mapped)";
    char *const memory = map_aligned(fd, source->layout.end);
    if (memory == MAP_FAILED)
        return "its segment cannot be mapped";
    madvise(memory, source->layout.end, MADV_DONTDUMP);
    source->memory = memory;
    source->header = (tt_header_t *)memory;
    source->rings = (tt_ring_t *)(memory + source->layout.rings);
    return NULL;
}

void source_close(source_t *source)
{
    for (uint32_t i = 0; i < source->module_count; i++) {
        free(source->modules[i].name);
        free(source->modules[i].path);
        free(source->modules[i].build_id);
    }
    free(source->modules);
    if (source->memory)
        munmap(source->memory, source->layout.end);
    close(source->fd);
}

char *source_bytes(const source_t *source, tt_name_t id, size_t most, size_t *length)
{
    const uint64_t at = (uint64_t)id * 4 + sizeof(uint32_t), room = source->identity.shape.names_bytes;
    if (id == 0 || at > room)
        return NULL;
    const char *const bytes = source->memory + source->layout.names + at;
    const uint32_t word = __atomic_load_n((const uint32_t *)bytes - 1, __ATOMIC_RELAXED);
    *length = word & TT_MAX_BLOB_LENGTH;
    if (word != tt_name_word(id, (uint32_t)*length) || *length == 0 || *length > most || at + *length > room)
        return NULL;
    return memcpy(xcalloc(1, *length + 1), bytes, *length);
}

char *source_text(const source_t *source, tt_name_t id)
{
    size_t length = 0;
    char *const bytes = source_bytes(source, id, TT_MAX_NAME_LENGTH, &length);
    char *const text = bytes ? text_printable(bytes, length) : NULL;
    free(bytes);
    return text;
}

static const module_t *module_named(const source_t *source, const char *name)
{
    for (uint32_t i = 0; i < source->module_count; i++)
        if (source->modules[i].name && !strcmp(source->modules[i].name, name))
            return &source->modules[i];
    return NULL;
}

/* The file's own name, unless another file of the run has that. */
static void name_module(const source_t *source, uint32_t index, module_t *module)
{
    const char *const path = module->path;
    const char *const slash = strrchr(path, '/'), *const file = slash && slash[1] ? slash + 1 : path;
    char name[MODULE_NAME_BYTES + 16];
    size_t length = strnlen(file, MODULE_NAME_BYTES);
    while (length && (file[length] & 0xc0) == 0x80)
        length--;
    snprintf(name, sizeof name, "%.*s", (int)length, file);
    for (char *separator = name; (separator = strchr(separator, ';'));)
        *separator = '_';
    const module_t *const other = module_named(source, name);
    module->is_repeat = other && !strcmp(other->path, path) && !strcmp(other->build_id, module->build_id);
    if (other && !module->is_repeat) {
        snprintf(name + length, sizeof name - length, "~%u", index);
        module->is_repeat = module_named(source, name) != NULL;
    }
    module->name = text_printable(name, strlen(name));
}

static void keep_module(source_t *source, uint32_t index, module_t module)
{
    source->module_bytes += strlen(module.path) + strlen(module.build_id);
    if (source->module_bytes >= ALL_MODULES_BYTES)
        log_warning("the module table of pid %u is too large: events in its later modules have no site",
                    source->identity.pid);
    name_module(source, index, &module);
    source->modules[index] = module;
}

static void read_module(source_t *source, uint32_t index, tt_name_t id)
{
    source->modules[index].was_read = true;
    size_t length = 0;
    char *const blob =
        source->module_bytes < ALL_MODULES_BYTES ? source_bytes(source, id, MODULE_BLOB_BYTES, &length) : NULL;
    tt_module_head_t head = {.build_id_length = UINT32_MAX};
    if (blob && length >= sizeof head)
        memcpy(&head, blob, sizeof head);
    if (blob && head.build_id_length < length && sizeof head + head.build_id_length < length) {
        const size_t path_at = sizeof head + head.build_id_length;
        module_t module = {.base = head.base,
                           .was_read = true,
                           .path = text_printable(blob + path_at, length - path_at),
                           .build_id = xcalloc(1, 2 * head.build_id_length + 1)};
        for (size_t i = 0; i < head.build_id_length; i++)
            sprintf(module.build_id + 2 * i, "%02x", (unsigned char)blob[sizeof head + i]);
        keep_module(source, index, module);
    }
    free(blob);
}

static tt_name_t module_entry(const source_t *source, uint64_t index)
{
    return atomic_load((const _Atomic tt_name_t *)(source->memory + source->layout.modules) + index);
}

void source_read_modules(source_t *source)
{
    uint32_t count = TT_MAX_MODULES;
    while (count > source->module_count && !module_entry(source, count - 1))
        count--;
    if (count > source->module_count) {
        module_t *const grown = xcalloc(count, sizeof *grown);
        if (source->modules)
            memcpy(grown, source->modules, source->module_count * sizeof *grown);
        free(source->modules);
        source->modules = grown;
        source->module_count = count;
    }
    for (uint32_t i = 0; i < count; i++)
        if (!source->modules[i].was_read && module_entry(source, i))
            read_module(source, i, module_entry(source, i));
}

const module_t *source_module(source_t *source, uint64_t index)
{
    const bool was_read = index < source->module_count && source->modules[index].was_read;
    if (!was_read && index < TT_MAX_MODULES && module_entry(source, index))
        source_read_modules(source); /* in order, so that a successor gives the same names */
    return index < source->module_count && source->modules[index].name ? &source->modules[index] : NULL;
}

static bool column_is_taken(const columns_t *columns, const char *name)
{
    for (uint32_t i = 0; i < TT_COLUMN_COUNT + columns->count; i++)
        if (!strcasecmp(name, i < TT_COLUMN_COUNT ? tt_columns[i].heading : columns->name[i - TT_COLUMN_COUNT]))
            return true;
    return !strcmp(name, "run") || !strcmp(name, "wall");
}

columns_t source_fix_columns(source_t *source)
{
    const uint32_t asked = atomic_fetch_or(&source->header->counter_columns, TT_COLUMNS_FIXED) & ~TT_COLUMNS_FIXED;
    const uint32_t most = source->identity.shape.record_bytes == TT_RECORD_NARROW ? 2 : TT_MAX_COUNTERS;
    columns_t columns = {0};
    for (; columns.count < asked && columns.count < most; columns.count++) {
        char *const name = columns.name[columns.count];
        char *const text = source_text(source, source->header->counters[columns.count].name);
        snprintf(name, COUNTER_NAME_BYTES, "%s", text ? text : "");
        free(text);
        for (char *letter = name; *letter; letter++)
            if (!isalnum((unsigned char)*letter) && (letter == name || !strchr("-:./=", *letter)))
                *letter = '_';
        if (!*name || column_is_taken(&columns, name))
            snprintf(name, COUNTER_NAME_BYTES, "counter#%u", columns.count);
    }
    return columns;
}

tt_detail_t source_detail(const source_t *source)
{
    return tt_gate_detail(atomic_load(&source->header->gate));
}

void source_set_detail(source_t *source, tt_detail_t detail)
{
    const uint64_t gate = atomic_load(&source->header->gate);
    const bool units_were_missed = tt_gate_detail(gate) == TT_DETAIL_OFF;
    atomic_store(&source->header->gate, tt_gate(detail, tt_gate_generation(gate) + units_were_missed));
    atomic_store(&source->header->held, 0);
    atomic_fetch_add(&source->header->revision, 1);
}

void source_let_go(source_t *source)
{
    source_set_detail(source, TT_DETAIL_OFF);
    atomic_store(&source->header->held, 1); /* so that its children ask for themselves */
    for (uint32_t i = 0; i < source->identity.shape.ring_count; i++)
        atomic_store(&source->rings[i].tail, atomic_load(&source->rings[i].head));
    source_signal_progress(source);
}

void source_signal_progress(source_t *source)
{
    atomic_fetch_add(&source->header->progress, 1);
    if (atomic_exchange(&source->header->waiting, 0))
        syscall(SYS_futex, &source->header->progress, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void populate(const source_t *source, uint64_t from, uint64_t to)
{
    const uint64_t into_page = from % (uint64_t)getpagesize();
    madvise(source->memory + from - into_page, to - from + into_page, MADV_POPULATE_WRITE);
}

/* This works whatever shmem_enabled says, short of `deny`. It may have to compact memory, which can take long. */
static bool make_huge(source_t *source, uint64_t at)
{
    if (source->shuns_huge_pages)
        return false;
    const uint64_t began_ns = tt_host_ns();
    populate(source, at, at + 1); /* it refuses an empty stretch */
    const bool is_made = madvise(source->memory + at, TT_HUGE_PAGE, MADV_COLLAPSE) == 0;
    source->shuns_huge_pages = (!is_made && errno != EAGAIN) || tt_host_ns() - began_ns > MOST_COLLAPSE_NS;
    return is_made;
}

uint64_t source_warm(source_t *source, uint32_t ring, uint64_t from, uint64_t to)
{
    const uint64_t ring_bytes = source->identity.shape.ring_bytes, start = source->layout.slots + ring * ring_bytes;
    uint64_t at = start + from;
    while (at < start + to) {
        const uint64_t block_end = at - at % TT_HUGE_PAGE + TT_HUGE_PAGE;
        if (at % TT_HUGE_PAGE == 0 && block_end <= start + ring_bytes && make_huge(source, at)) {
            at = block_end;
        } else {
            populate(source, at, min_u64(block_end, start + to));
            at = min_u64(block_end, start + to);
        }
    }
    return at - start;
}

void source_discard_rings(source_t *source)
{
    fallocate(source->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)source->layout.slots,
              (off_t)(source->layout.end - source->layout.slots));
}
