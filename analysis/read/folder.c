#include "analysis/read/folder.h"

#include "base/alloc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Deep enough for JOB/HOST/USER/RUN, and no trawl through a home folder named by mistake. */
enum { DEEPEST = 4, LARGEST_INFO = 64 << 20 };

static bool take_prefix(const char **text, const char *prefix)
{
    const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

const char *part_from_prefix(const char *name, part_t *part)
{
    *part = (part_t){.number = PART_CURRENT};
    if (!take_prefix(&name, "events."))
        return NULL;
    const size_t digits = strspn(name, "0123456789");
    if (digits > 0 && digits < 19 && name[digits] == '.' && (name[0] != '0' || digits == 1)) {
        part->number = strtoull(name, NULL, 10);
        name += digits + 1;
    }
    while (part->format < TT_FORMAT_COUNT && !take_prefix(&name, tt_format_names[part->format]))
        part->format++;
    if (part->format == TT_FORMAT_COUNT)
        return NULL;
    part->packed = part->format != TT_FORMAT_PARQUET && take_prefix(&name, ".zst");
    return name;
}

bool part_from_name(const char *name, part_t *part)
{
    const char *const rest = part_from_prefix(name, part);
    return rest && !*rest;
}

char *part_path(const char *folder, part_t part)
{
    char number[24] = "";
    if (part.number != PART_CURRENT)
        snprintf(number, sizeof number, "%" PRIu64 ".", part.number);
    return xprintf("%s/events.%s%s%s", folder, number, tt_format_names[part.format], part.packed ? ".zst" : "");
}

int part_compare(const void *a, const void *b)
{
    const part_t *const x = a, *const y = b;
    static const int slowness[TT_FORMAT_COUNT] = {[TT_FORMAT_CSV] = 1, [TT_FORMAT_JSONL] = 2};
    return x->format != y->format   ? slowness[x->format] - slowness[y->format]
           : x->number != y->number ? COMPARE(x->number, y->number)
                                    : x->packed - y->packed;
}

parts_t folder_parts(const char *folder)
{
    parts_t parts = {0};
    DIR *const listing = opendir(folder);
    if (!listing)
        return parts;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        part_t part;
        struct stat status;
        if (!part_from_name(entry->d_name, &part))
            continue;
        part.size = fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 ? (uint64_t)status.st_size : 0;
        VECTOR_PUSH(&parts, part);
    }
    closedir(listing);
    VECTOR_SORT(&parts, part_compare);
    return parts;
}

bool name_marks_a_run(const char *name)
{
    part_t part;
    return strcmp(name, "run.json") == 0 || part_from_name(name, &part);
}

uint64_t parts_size(const parts_t *parts)
{
    uint64_t size = 0;
    for (size_t i = 0; i < parts->count; i++)
        size += parts->items[i].size;
    return size;
}

typedef struct {
    paths_t *runs, *passed_over;
} search_t;

static bool has_info(const char *folder)
{
    char *const path = xprintf("%s/run.json", folder);
    const bool is_there = faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    free(path);
    return is_there;
}

static bool is_archive(const char *name)
{
    return fnmatch("*.@(tar|tar.*|tgz|zip)", name, FNM_EXTMATCH | FNM_PERIOD) == 0;
}

static bool find_runs(const search_t *search, const char *folder, int depth);

static bool search_entry(const search_t *search, const char *folder, const struct dirent *entry, int depth)
{
    part_t part;
    if (entry->d_type != DT_DIR && is_archive(entry->d_name) && !part_from_prefix(entry->d_name, &part))
        VECTOR_PUSH(
            search->passed_over,
            xprintf("%s/%s is left out, since it is an archive. Unpack it if it holds runs", folder, entry->d_name));
    if (entry->d_type == DT_REG || !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
        part_from_name(entry->d_name, &part))
        return true;
    char *const inner = xprintf("%s/%s", folder, entry->d_name);
    const bool is_hidden = entry->d_name[0] == '.';
    bool readable = true;
    if (is_hidden && has_info(inner))
        VECTOR_PUSH(search->passed_over, xprintf("%s is left out, since it is hidden", inner));
    else if (!is_hidden && depth < DEEPEST)
        readable = find_runs(search, inner, depth + 1);
    else if (!is_hidden && entry->d_type == DT_DIR)
        VECTOR_PUSH(search->passed_over,
                    xprintf("%s is not searched, since it is over %d folders down", inner, DEEPEST));
    free(inner);
    return readable;
}

static bool find_runs(const search_t *search, const char *folder, int depth)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, versionsort), error = errno;
    if (count < 0 && depth > 0 && (error == EACCES || error == ENOENT || error == ELOOP))
        VECTOR_PUSH(search->passed_over,
                    xprintf("%s is left out, since it cannot be read: %s", folder, strerror(error)));
    if (count < 0)
        return depth > 0 && (error == ENOTDIR || error == EACCES || error == ENOENT || error == ELOOP);
    bool has_events = false, readable = true;
    part_t part;
    for (int i = 0; i < count; i++)
        has_events |= part_from_prefix(entries[i]->d_name, &part) != NULL;
    const bool is_described = has_info(folder);
    if (is_described)
        VECTOR_PUSH(search->runs, xstrdup(folder));
    const size_t before = search->runs->count;
    for (int i = 0; i < count; i++) {
        readable = readable && search_entry(search, folder, entries[i], depth);
        free(entries[i]);
    }
    free(entries);
    /* Beside runs, an event file is most likely a copy from one of them. */
    if (has_events && !is_described && search->runs->count == before)
        VECTOR_PUSH(search->runs, xstrdup(folder));
    else if (has_events && !is_described)
        VECTOR_PUSH(
            search->passed_over,
            xprintf("the event files in %s itself are left out, since they have no run.json and there are runs in "
                    "the folders below. Name a file to read it",
                    folder));
    return readable;
}

bool folder_search(const char *folder, paths_t *runs, paths_t *passed_over)
{
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    char *const trimmed = xstrndup(folder, length);
    const bool readable = find_runs(&(search_t){runs, passed_over}, trimmed, 0);
    free(trimmed);
    return readable;
}

bool folder_find_runs(const char *folder, paths_t *runs)
{
    paths_t passed_over = {0};
    const bool readable = folder_search(folder, runs, &passed_over);
    paths_free(&passed_over);
    return readable;
}

void paths_free(paths_t *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    VECTOR_FREE(paths);
}

char *read_whole_file(const char *path, size_t *size, const char **problem)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    *problem = fd >= 0 || errno == ENOENT ? NULL : strerror(errno);
    if (fd < 0)
        return NULL;
    struct stat status;
    const size_t room = fstat(fd, &status) == 0 && status.st_size < LARGEST_INFO ? (size_t)status.st_size : 0;
    char *const text = xcalloc(room + 1, 1);
    const ssize_t got = read(fd, text, room);
    *size = got > 0 ? (size_t)got : 0;
    close(fd);
    return text;
}

cJSON *folder_read_info(const char *path, const char **problem)
{
    size_t size;
    char *const text = read_whole_file(path, &size, problem);
    if (!text)
        return NULL;
    cJSON *info = cJSON_Parse(text);
    free(text);
    if (!cJSON_IsObject(info)) {
        cJSON_Delete(info);
        info = NULL;
        *problem = "it is not a whole JSON object";
    }
    return info;
}
