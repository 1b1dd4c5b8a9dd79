#include "analysis/read/names_file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

typedef struct {
    modules_t *modules;
    FILE *out;
    map_t texts, frames; /* our number -> the file's */
} writer_t;

static uint32_t write_text(writer_t *writer, uint32_t text)
{
    if (!text)
        return 0;
    uint32_t *const number = map_get(&writer->texts, text, 0);
    if (!*number) {
        *number = (uint32_t)writer->texts.count;
        fprintf(writer->out, "text\t%s\n", intern_text(&writer->modules->texts, text));
    }
    return *number;
}

static uint32_t write_frame(writer_t *writer, uint32_t ours)
{
    const uint32_t *const known = map_find(&writer->frames, ours, 0);
    if (known || !ours)
        return known ? *known : 0;
    const source_frame_t frame = modules_frame(writer->modules, ours);
    const uint32_t caller = write_frame(writer, frame.caller);
    const uint32_t function = write_text(writer, frame.function), file = write_text(writer, frame.file);
    fprintf(writer->out, "frame\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu32 "\n", function, file,
            frame.line, frame.flags, caller);
    uint32_t *const number = map_get(&writer->frames, ours, 0);
    return *number = (uint32_t)writer->frames.count;
}

static void write_module(writer_t *writer, uint32_t number)
{
    const module_t *const module = &writer->modules->all.items[number];
    char *const build_id = text_printable(text_of(module->recorded.build_id));
    fprintf(writer->out, "module\t%d\t%s\t%s\n", module_lack(writer->modules, number), build_id,
            intern_text(&writer->modules->texts, module->name));
    free(build_id);
}

static void write_address(writer_t *writer, module_address_t at, uint64_t step)
{
    uint32_t frames[MEANING_COUNT];
    for (meaning_t meaning = 0; meaning < MEANING_COUNT; meaning++)
        frames[meaning] = write_frame(writer, module_look_up(writer->modules, at.module, at.address, meaning));
    fprintf(writer->out, "address\t%" PRIu64, step);
    for (meaning_t meaning = 0; meaning < MEANING_COUNT; meaning++)
        fprintf(writer->out, "\t%" PRIu32, frames[meaning]);
    fputc('\n', writer->out);
}

static int by_address(const void *a, const void *b)
{
    const module_address_t *const x = a, *const y = b;
    return x->module != y->module ? COMPARE(x->module, y->module) : COMPARE(x->address, y->address);
}

static void write_all(modules_t *modules, FILE *out, const run_t *run, module_addresses_t *addresses)
{
    writer_t writer = {modules, out, MAP_OF(uint32_t), MAP_OF(uint32_t)};
    char *const id = text_printable(text_of(run_text(run, "id", "")));
    fprintf(out, "symbols\t1\t%s\n", id);
    free(id);
    VECTOR_SORT(addresses, by_address);
    module_address_t last = {0};
    for (size_t i = 0; i < addresses->count; last = addresses->items[i++]) {
        const module_address_t at = addresses->items[i];
        if (at.module != last.module)
            write_module(&writer, at.module);
        if (by_address(&at, &last) != 0)
            write_address(&writer, at, at.address - (at.module == last.module ? last.address : 0));
    }
    map_free(&writer.texts);
    map_free(&writer.frames);
}

/* It gets run.json's owner and permissions. Its checksum tells one that a crash left unfinished. */
static int replace_file(int folder, const void *bytes, size_t size)
{
    char name[64];
    snprintf(name, sizeof name, "." NAMES_FILE ".%d", getpid());
    struct stat model;
    if (fstatat(folder, "run.json", &model, AT_SYMLINK_NOFOLLOW) != 0)
        return errno;
    const int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, model.st_mode & 0664);
    if (fd < 0)
        return errno;
    errno = ENOSPC; /* for a short write */
    const bool fine = write(fd, bytes, size) == (ssize_t)size &&
                      (geteuid() != 0 || fchown(fd, model.st_uid, model.st_gid) == 0) &&
                      renameat(folder, name, folder, NAMES_FILE) == 0;
    const int error = fine ? 0 : errno;
    close(fd);
    if (!fine)
        unlinkat(folder, name, 0);
    return error;
}

int names_file_write(modules_t *modules, const char *folder, const run_t *run, module_addresses_t *addresses)
{
    char *text = NULL;
    size_t length = 0;
    FILE *const out = xchecked(open_memstream(&text, &length));
    write_all(modules, out, run, addresses);
    const bool is_whole = fclose(out) == 0;
    ZSTD_CCtx *const zstd = xchecked(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    void *const packed = xcalloc(ZSTD_compressBound(length), 1);
    const size_t size = ZSTD_compress2(zstd, packed, ZSTD_compressBound(length), text, length);
    const int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int error = fd < 0 ? errno : !is_whole || ZSTD_isError(size) ? ENOMEM : replace_file(fd, packed, size);
    if (fd >= 0)
        close(fd);
    ZSTD_freeCCtx(zstd);
    free(packed);
    free(text);
    return error;
}
