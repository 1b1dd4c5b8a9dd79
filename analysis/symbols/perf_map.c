#include "analysis/symbols/perf_map.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

bool is_perf_map_path(const char *path)
{
    return fnmatch("perf-[0-9]*.map", basename(path), 0) == 0;
}

static bool take_number(char **at, uint64_t *number)
{
    if (!isxdigit((unsigned char)**at))
        return false;
    *number = strtoull(*at, at, 16);
    const size_t spaces = strspn(*at, " \t");
    *at += spaces;
    return spaces > 0;
}

void perf_map_read(perf_map_t *map, FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    /* A line without its end is still being written. */
    for (ssize_t got; (got = getline(&line, &capacity, file)) > 0 && line[got - 1] == '\n';) {
        char *name = line;
        uint64_t start, size;
        const size_t length = take_number(&name, &start) && take_number(&name, &size) ? strcspn(name, "\r\n") : 0;
        if (length == 0)
            continue;
        const size_t offset = map->names.count;
        ranges_add(&map->functions, start, start + size, offset);
        *VECTOR_AT(&map->names, offset + length) = '\0';
        memcpy(map->names.items + offset, name, length);
    }
    free(line);
    ranges_sort(&map->functions);
}

void perf_map_free(perf_map_t *map)
{
    VECTOR_FREE(&map->names);
    VECTOR_FREE(&map->functions);
}

const char *perf_map_find(const perf_map_t *map, uint64_t address)
{
    const range_t *const function = ranges_find(&map->functions, address);
    return function ? map->names.items + function->value : NULL;
}
