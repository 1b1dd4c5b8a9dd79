#include "analysis/read/folder.h"

#include "base/alloc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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

bool part_from_name(const char *name, part_t *part)
{
    *part = (part_t){.number = PART_CURRENT};
    if (!take_prefix(&name, "events."))
        return false;
    const size_t digits = strspn(name, "0123456789");
    if (digits > 0 && digits < 19 && name[digits] == '.' && (name[0] != '0' || digits == 1)) {
        part->number = strtoull(name, NULL, 10);
        name += digits + 1;
    }
    part->json = take_prefix(&name, "jsonl");
    if (!part->json && !take_prefix(&name, "csv"))
        return false;
    part->packed = take_prefix(&name, ".zst");
    return *name == '\0';
}

char *part_path(const char *folder, part_t part)
{
    char number[24] = "";
    if (part.number != PART_CURRENT)
        snprintf(number, sizeof number, "%" PRIu64 ".", part.number);
    return xprintf("%s/events.%s%s%s", folder, number, part.json ? "jsonl" : "csv", part.packed ? ".zst" : "");
}

int part_compare(const void *a, const void *b)
{
    const part_t *const x = a, *const y = b;
    return x->json != y->json       ? x->json - y->json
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

static bool find_runs(const char *folder, paths_t *runs, int depth)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return depth > 0 && (errno == ENOTDIR || errno == ENOENT || errno == EACCES);
    bool is_run = false, readable = true;
    for (int i = 0; i < count; i++)
        is_run |= name_marks_a_run(entries[i]->d_name);
    if (is_run)
        VECTOR_PUSH(runs, xstrdup(folder));
    for (int i = 0; i < count; i++) {
        if (readable && !is_run && depth < DEEPEST && entries[i]->d_name[0] != '.' && entries[i]->d_type != DT_REG) {
            char *const inner = xprintf("%s/%s", folder, entries[i]->d_name);
            readable = find_runs(inner, runs, depth + 1);
            free(inner);
        }
        free(entries[i]);
    }
    free(entries);
    return readable;
}

bool folder_find_runs(const char *folder, paths_t *runs)
{
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    char *const trimmed = xstrndup(folder, length);
    const bool readable = find_runs(trimmed, runs, 0);
    free(trimmed);
    return readable;
}

void paths_free(paths_t *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    VECTOR_FREE(paths);
}

cJSON *folder_read_info(const char *path, const char **problem)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    *problem = fd >= 0 || errno == ENOENT ? NULL : strerror(errno);
    if (fd < 0)
        return NULL;
    struct stat status;
    const size_t size = fstat(fd, &status) == 0 && status.st_size < LARGEST_INFO ? (size_t)status.st_size : 0;
    char *const text = xcalloc(size + 1, 1);
    cJSON *info = read(fd, text, size) > 0 ? cJSON_Parse(text) : NULL;
    free(text);
    close(fd);
    if (!cJSON_IsObject(info)) {
        cJSON_Delete(info);
        info = NULL;
        *problem = "it is not a whole JSON object";
    }
    return info;
}
