#include "cli/compress/convert.h"

#include "analysis/read/folder.h"
#include "base/alloc.h"
#include "base/message.h"
#include "cli/compress/rows.h"
#include "parquet/file.h"
#include "parquet/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

/* A slow program leaves smaller row groups than this, which are mostly overhead. */
enum { FEW_ROWS = 8192 };

typedef struct {
    const char *run;
    int level;
    copier_t copier;
    parts_t parts; /* by number, and then the best first */
    paths_t made;  /* Parquet files that have text beside them, and were not there before */
    size_t files;
    sizes_t sizes;
} conversion_t;

static bool failed(conversion_t *conversion, const char *path)
{
    snprintf(conversion->copier.problem, sizeof conversion->copier.problem, "%s: %s", path, strerror(errno));
    return false;
}

/* A new file of the run, under a name that no reader's glob matches. */
typedef struct {
    char *path;
    int fd;
} temporary_t;

static temporary_t temporary_new(const char *run, const char *name)
{
    temporary_t temporary = {.path = xprintf("%s/%s", run, name)};
    unlink(temporary.path);
    temporary.fd = open(temporary.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (temporary.fd >= 0)
        flock(temporary.fd, LOCK_EX); /* the disk cap removes one that nobody holds */
    return temporary;
}

/* It becomes `path`, with the attributes of `model`. */
static bool temporary_keep(conversion_t *conversion, temporary_t temporary, const char *model, const char *path)
{
    struct stat status;
    const int fd = open(model, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    const bool is_kept = (fd >= 0 && fstat(fd, &status) == 0 && copy_attributes(fd, &status, temporary.fd) &&
                          fsync(temporary.fd) == 0 && rename(temporary.path, path) == 0) ||
                         failed(conversion, path);
    if (fd >= 0)
        close(fd);
    return is_kept;
}

static void temporary_free(temporary_t temporary)
{
    if (temporary.fd >= 0) {
        unlink(temporary.path);
        close(temporary.fd);
    }
    free(temporary.path);
}

static bool is_well_packed(const char *path, uint64_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    parquet_file_t file = {.read = parquet_read_descriptor, .source = &fd, .size = size};
    const bool is_whole = parquet_file_open(&file) && file.has_footer;
    uint64_t rows = 0;
    for (size_t i = 0; i < file.groups.count; i++)
        rows += file.groups.items[i].rows;
    const bool has_large_groups = file.groups.count <= 1 + rows / FEW_ROWS;
    parquet_file_free(&file);
    if (fd >= 0)
        close(fd);
    return is_whole && has_large_groups;
}

static bool write_copy(conversion_t *conversion, const char *source, const char *target)
{
    char *const name = xprintf(".%s.tmp", basename(target));
    const temporary_t copy = temporary_new(conversion->run, name);
    const bool is_written = (copy.fd >= 0 || failed(conversion, copy.path)) &&
                            rows_copy(&conversion->copier, source, copy.fd, conversion->level) &&
                            rows_are_same(&conversion->copier, source, copy.path) &&
                            temporary_keep(conversion, copy, source, target);
    temporary_free(copy);
    free(name);
    return is_written;
}

/* Makes sure that the Parquet file of this part's number holds what it does. */
static bool secure_part(conversion_t *conversion, part_t part, bool is_best)
{
    char *const path = part_path(conversion->run, part);
    char *const target = part_path(conversion->run, (part_t){.number = part.number, .format = TT_FORMAT_PARQUET});
    const bool is_text = part.format != TT_FORMAT_PARQUET, is_replaced = is_text || !is_well_packed(path, part.size);
    const bool is_secure = !is_best ? rows_are_same(&conversion->copier, path, target)
                                    : !is_replaced || write_copy(conversion, path, target);
    struct stat status;
    if (is_secure && is_best && is_text)
        VECTOR_PUSH(&conversion->made, xstrdup(target));
    if (is_secure && is_best && is_replaced && stat(target, &status) == 0)
        conversion->sizes.after += (uint64_t)status.st_size;
    conversion->files += is_replaced;
    conversion->sizes.before += is_replaced ? part.size : 0;
    free(target);
    free(path);
    return is_secure;
}

static bool replace_document(conversion_t *conversion, const char *name, const char *text)
{
    char *const path = xprintf("%s/%s", conversion->run, name), *const model = xprintf("%s/run.json", conversion->run);
    const temporary_t copy = temporary_new(conversion->run, ".new");
    const bool is_replaced = ((copy.fd >= 0 && dprintf(copy.fd, "%s", text) >= 0) || failed(conversion, path)) &&
                             temporary_keep(conversion, copy, model, path);
    temporary_free(copy);
    free(model);
    free(path);
    return is_replaced;
}

/* As text, since cJSON would round the large numbers. No key of that name comes earlier. */
static bool rewrite_documents(conversion_t *conversion)
{
    char *const path = xprintf("%s/run.json", conversion->run);
    const char *problem;
    char *const old = read_whole_file(path, &(size_t){0}, &problem);
    const char *const key = old ? strstr(old, "\"formats\":") : NULL, *const end = key ? strchr(key, ']') : NULL;
    char *const info = end ? xprintf("%.*s\"formats\": [\"parquet\"%s", (int)(key - old), old, end) : NULL;
    char *const schema = xprintf("%s\n", tt_parquet_schema_sql);
    const bool is_rewritten = (!info || replace_document(conversion, "run.json", info)) &&
                              replace_document(conversion, "schema.sql", schema) &&
                              (sync_folder(conversion->run) || failed(conversion, conversion->run));
    free(schema);
    free(info);
    free(old);
    free(path);
    return is_rewritten;
}

static bool remove_texts(conversion_t *conversion)
{
    bool is_removed = true;
    for (size_t i = 0; i < conversion->parts.count; i++) {
        char *const path = part_path(conversion->run, conversion->parts.items[i]);
        if (conversion->parts.items[i].format != TT_FORMAT_PARQUET && unlink(path) != 0 && errno != ENOENT)
            is_removed = failed(conversion, path);
        free(path);
    }
    return is_removed;
}

static int by_number(const void *a, const void *b)
{
    const int order = COMPARE(((const part_t *)a)->number, ((const part_t *)b)->number);
    return order ? order : part_compare(a, b);
}

static bool convert_parts(conversion_t *conversion)
{
    const parts_t *const parts = &conversion->parts;
    VECTOR_SORT(parts, by_number);
    bool is_secure = true;
    for (size_t i = 0; is_secure && i < parts->count; i++)
        is_secure =
            secure_part(conversion, parts->items[i], !i || parts->items[i].number != parts->items[i - 1].number);
    /* Readers prefer Parquet, which must not hide a difference between the texts. */
    for (size_t i = 0; !is_secure && i < conversion->made.count; i++)
        unlink(conversion->made.items[i]);
    return is_secure && (!conversion->files || (rewrite_documents(conversion) && remove_texts(conversion)));
}

pack_result_t convert_run(const char *run, const cJSON *info, int level, size_t *files, sizes_t *sizes)
{
    /* The collector holds this lock on a folder that it writes to, and so does any other call of ours. */
    const int folder = open(run, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(folder);
        return PACK_BUSY;
    }
    conversion_t conversion = {.run = run, .level = level, .parts = folder_parts(run)};
    copier_init(&conversion.copier, info);
    sigprocmask(SIG_BLOCK, &conversion.copier.endings, NULL);
    const bool is_converted = convert_parts(&conversion);
    if (is_converted) {
        *files += conversion.files;
        *sizes = (sizes_t){sizes->before + conversion.sizes.before, sizes->after + conversion.sizes.after};
    } else {
        message("cannot convert %s: %s. It keeps all its events", run, conversion.copier.problem);
    }
    sigprocmask(SIG_UNBLOCK, &conversion.copier.endings, NULL);
    catalog_free(&conversion.copier.catalog);
    paths_free(&conversion.made);
    VECTOR_FREE(&conversion.parts);
    if (folder >= 0)
        close(folder);
    return is_converted ? PACK_DONE : PACK_FAILED;
}
