#include "kernel/image.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_IDLE_IMAGES 64u
#define MOST_RULES 150000u /* about 30 MB */
#define ENTRY_BYTES 96u
#define DELETED " (deleted)"

void images_init(images_t *images)
{
    elf_version(EV_CURRENT);
    *images = (images_t){.all = MAP_OF(image_t)};
}

static void forget_rules(image_t *image)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&image->rules, entry));)
        free(*(rule_t **)entry->value);
    map_free(&image->rules);
    map_free(&image->code);
    cfi_close(&image->cfi);
}

static void close_file(image_t *image)
{
    forget_rules(image);
    elf_end(image->cfi.elf);
    image->cfi.elf = NULL;
    if (image->fd >= 0)
        close(image->fd);
    image->fd = -1;
}

static void unload(image_t *image)
{
    close_file(image);
    VECTOR_FREE(&image->segments);
    free(image->memory);
    free(image->path);
}

static void discard(images_t *images, image_t *image)
{
    unload(image);
    map_remove(&images->all, image->key[0], image->key[1]);
}

void images_free(images_t *images)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&images->all, entry));)
        unload(entry->value);
    map_free(&images->all);
}

static uint64_t hash_more(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* A new one has no path yet. */
static image_t *acquire(images_t *images, uint64_t a, uint64_t b)
{
    image_t *const image = map_get(&images->all, a, b);
    if (!image->path)
        *image = (image_t){.key = {a, b}, .fd = -1, .rules = MAP_OF(rule_t *), .code = MAP_OF(uint64_t)};
    image->users++;
    return image;
}

image_t *images_get_anonymous(images_t *images, uint32_t pid)
{
    image_t *const image = acquire(images, 0, pid);
    if (!image->path)
        image->path = xprintf("/tmp/perf-%" PRIu32 ".map", pid);
    image->is_anonymous = true;
    return image;
}

static void read_headers(image_t *image)
{
    GElf_Ehdr file;
    size_t count = 0;
    if (!gelf_getehdr(image->cfi.elf, &file) || elf_getphdrnum(image->cfi.elf, &count) != 0)
        return;
    image->entry = file.e_entry;
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(image->cfi.elf, (int)i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_flags & PF_X)
            VECTOR_PUSH(&image->segments, (code_segment_t){header.p_offset, header.p_filesz, header.p_vaddr});
    const void *id = NULL;
    const ssize_t bytes = dwelf_elf_gnu_build_id(image->cfi.elf, &id);
    image->build_id_bytes = bytes > 0 && (size_t)bytes <= sizeof image->build_id ? (uint32_t)bytes : 0;
    if (image->build_id_bytes)
        memcpy(image->build_id, id, image->build_id_bytes);
}

/* Every 64-bit process has the same one as we do. */
static void load_vdso(image_t *image)
{
    image->path = xstrdup("[vdso]");
    const Elf64_Ehdr *const own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!own)
        return;
    const size_t bytes = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
    image->memory = memcpy(xcalloc(bytes, 1), own, bytes);
    image->cfi.elf = elf_memory(image->memory, bytes);
    read_headers(image);
    image->entry = 0;
}

static bool try_file(image_t *image, const char *path, const region_t *region)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (!region->build_id_bytes && status.st_ino != region->inode))
        return false;
    image->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (image->fd < 0)
        return false;
    image->modified = status.st_mtim;
    image->cfi.elf = elf_begin(image->fd, ELF_C_READ, NULL);
    read_headers(image);
    if (!region->build_id_bytes || (image->build_id_bytes >= region->build_id_bytes &&
                                    memcmp(image->build_id, region->build_id, region->build_id_bytes) == 0))
        return true;
    close_file(image);
    image->segments.count = image->build_id_bytes = 0;
    return false;
}

/* The path may be of another mount namespace, or may name another file by now. */
static void load_file(image_t *image, uint32_t pid, const region_t *region, int path_length)
{
    char rooted[PATH_MAX + 32], mapped[80], program[32];
    snprintf(rooted, sizeof rooted, "/proc/%" PRIu32 "/root%s", pid, region->path);
    snprintf(mapped, sizeof mapped, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid, region->start,
             region->end);
    snprintf(program, sizeof program, "/proc/%" PRIu32 "/exe", pid);
    const bool is_in_place = try_file(image, region->path, region) || try_file(image, rooted, region);
    const bool is_found = is_in_place || try_file(image, mapped, region) || try_file(image, program, region);
    /* Without a build id to tell it by, the path must not lead a reader to some other file. */
    const bool is_safe = is_in_place || (is_found && image->build_id_bytes);
    image->path = xprintf("%.*s%s", path_length, region->path, is_safe ? "" : DELETED);
}

static bool has_changed(const image_t *image)
{
    struct stat status;
    return image->fd >= 0 && (fstat(image->fd, &status) != 0 || status.st_mtim.tv_sec != image->modified.tv_sec ||
                              status.st_mtim.tv_nsec != image->modified.tv_nsec);
}

static image_t *get_file(images_t *images, uint32_t pid, const region_t *region)
{
    size_t length = strlen(region->path);
    if (length > strlen(DELETED) && strcmp(region->path + length - strlen(DELETED), DELETED) == 0)
        length -= strlen(DELETED);
    const uint64_t seed = UINT64_C(0xcbf29ce484222325);
    const uint64_t a = hash_more(seed, region->path, length) | 1;
    uint64_t b = hash_more(seed, &region->inode, sizeof region->inode);
    b = hash_more(b, &region->generation, sizeof region->generation);
    b = hash_more(b, region->build_id, region->build_id_bytes);
    image_t *const known = map_find(&images->all, a, b);
    if (known && !known->users && (known->fd < 0 || has_changed(known)))
        discard(images, known);
    image_t *const image = acquire(images, a, b);
    if (!image->path)
        load_file(image, pid, region, (int)length);
    return image;
}

static uint64_t bias_of(const image_t *image, const region_t *region)
{
    const uint64_t by_offset = region->start - region->offset;
    for (size_t i = 0; i < image->segments.count; i++) {
        const code_segment_t *const segment = &image->segments.items[i];
        if (segment->offset < region->offset + (region->end - region->start) &&
            region->offset < segment->offset + segment->bytes)
            return by_offset + segment->offset - segment->address;
    }
    return by_offset;
}

static bool is_shared_memory(const char *path)
{
    static const char *const starts[] = {"/memfd:", "/dev/zero", "/SYSV", "/anon_hugepage"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

image_t *images_get(images_t *images, uint32_t pid, const region_t *region, uint64_t *bias)
{
    if (strcmp(region->path, "[vdso]") == 0 && region->start > UINT32_MAX) {
        image_t *const image = acquire(images, 0, 0);
        if (!image->path)
            load_vdso(image);
        *bias = bias_of(image, &(region_t){.start = region->start, .end = region->end});
        return image;
    }
    if (region->path[0] == '/' && region->path[1] != '/') {
        image_t *const image = get_file(images, pid, region);
        *bias = bias_of(image, region);
        if (image->segments.count || (image->fd < 0 && !is_shared_memory(region->path)))
            return image;
        images_release(images, image);
    }
    *bias = 0;
    return images_get_anonymous(images, pid);
}

void images_release(images_t *images, image_t *image)
{
    image->idle_since = ++images->releases;
    if (--image->users == 0 && image->is_anonymous)
        discard(images, image);
}

static int by_recent_use(const void *a, const void *b)
{
    return COMPARE((*(image_t *const *)b)->idle_since, (*(image_t *const *)a)->idle_since);
}

void images_trim(images_t *images)
{
    VECTOR(image_t *) idle = {0};
    size_t rules = 0;
    for (const map_entry_t *entry = NULL; (entry = map_next(&images->all, entry));) {
        image_t *const image = entry->value;
        rules += image->rules.count + image->code.count;
        if (!image->users)
            VECTOR_PUSH(&idle, image);
    }
    if (idle.count > MOST_IDLE_IMAGES)
        VECTOR_SORT(&idle, by_recent_use);
    for (size_t i = MOST_IDLE_IMAGES; i < idle.count; i++)
        discard(images, idle.items[i]);
    VECTOR_FREE(&idle);
    for (const map_entry_t *entry = NULL; rules > MOST_RULES && (entry = map_next(&images->all, entry));)
        forget_rules(entry->value);
}

static bool read_code(const image_t *image, uint64_t address, void *code, size_t bytes)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const code_segment_t *const segment = &image->segments.items[i];
        const uint64_t into = address - segment->address;
        if (into >= segment->bytes || bytes > segment->bytes - into)
            continue;
        if (!image->memory)
            return pread(image->fd, code, bytes, (off_t)(segment->offset + into)) == (ssize_t)bytes;
        memcpy(code, image->memory + segment->offset + into, bytes);
        return true;
    }
    return false;
}

const uint8_t *image_code_before(image_t *image, uint64_t address)
{
    static const uint8_t unknown[ARCH_CODE_BYTES];
    if (!image->segments.count)
        return unknown;
    uint8_t *code = map_find(&image->code, address, 0);
    if (!code)
        read_code(image, address - ARCH_CODE_BYTES, code = map_get(&image->code, address, 0), ARCH_CODE_BYTES);
    return code;
}

static rule_t *make_rule(image_t *image, uint64_t address, bool is_exact)
{
    if (!image->cfi.has_tried_eh_frame && has_changed(image))
        image->cfi.has_tried_eh_frame = image->cfi.has_tried_debug_frame = true;
    rule_t *const rule = cfi_rule(&image->cfi, address - !is_exact);
    /* arm64's trampoline has no table, or one that misses the interrupted function; musl's has none. */
    char code[sizeof ARCH_SIGRETURN - 1];
    if ((rule->kind == RULE_NONE || image->memory) && read_code(image, address, code, sizeof code) &&
        memcmp(code, ARCH_SIGRETURN, sizeof code) == 0) {
        free(rule);
        return cfi_signal_rule();
    }
    if (rule->kind == RULE_NONE && image->entry && address - image->entry < ENTRY_BYTES)
        rule->kind = RULE_ENTRY; /* the dynamic linker's */
    return rule;
}

const rule_t *image_rule(image_t *image, uint64_t address, bool is_exact)
{
    static const rule_t none = {.kind = RULE_NONE};
    if (!image->cfi.elf)
        return &none;
    rule_t **const rule = map_get(&image->rules, address, is_exact);
    if (!*rule)
        *rule = make_rule(image, address, is_exact);
    return *rule;
}
