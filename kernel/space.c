#include "kernel/space.h"

#include <inttypes.h>
#include <stdio.h>

/* The first that ends after the address. */
static size_t index_of(const space_t *space, uint64_t address)
{
    size_t low = 0, high = space->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (space->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const mapping_t *space_find(const space_t *space, uint64_t address)
{
    const size_t at = index_of(space, address);
    return at < space->count && space->items[at].start <= address ? &space->items[at] : NULL;
}

static bool is_alike(const mapping_t *a, const mapping_t *b)
{
    return a->image == b->image && a->bias == b->bias;
}

void space_map(space_t *space, images_t *images, uint32_t pid, const region_t *region)
{
    mapping_t fresh = {.start = region->start, .end = region->end};
    fresh.image = images_get(images, pid, region, &fresh.bias);
    /* Those that it covers or touches make way for at most three. Like ones merge, or a JIT's would pile up. */
    const size_t first = index_of(space, fresh.start ? fresh.start - 1 : 0);
    size_t last = first, count = 0;
    while (last < space->count && space->items[last].start <= fresh.end)
        last++;
    mapping_t pieces[3], before = {0}, after = {0};
    if (first < last) {
        before = space->items[first];
        after = space->items[last - 1];
    }
    if (before.image && before.start < fresh.start) {
        before.end = fresh.start;
        if (is_alike(&before, &fresh))
            fresh.start = before.start;
        else
            (pieces[count++] = before).image->users++;
    }
    const bool has_after = after.image && after.end > fresh.end;
    if (has_after && is_alike(&after, &fresh))
        fresh.end = after.end;
    pieces[count++] = fresh;
    if (has_after && after.end > fresh.end) {
        after.start = fresh.end;
        (pieces[count++] = after).image->users++;
    }
    for (size_t i = first; i < last; i++)
        images_release(images, space->items[i].image);
    VECTOR_RESERVE(space, space->count + count);
    memmove(space->items + first + count, space->items + last, (space->count - last) * sizeof fresh);
    memcpy(space->items + first, pieces, count * sizeof fresh);
    space->count = space->count - (last - first) + count;
}

static const char *after_field(const char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

bool region_parse(const char *line, region_t *region)
{
    char *end = NULL;
    *region = (region_t){.start = strtoull(line, &end, 16)};
    region->end = *end == '-' ? strtoull(end + 1, NULL, 16) : 0;
    const char *const rights = after_field(line), *const offset = after_field(rights);
    const char *const inode = after_field(after_field(offset));
    region->offset = strtoull(offset, NULL, 16);
    region->inode = strtoull(inode, NULL, 10);
    region->path = after_field(inode);
    return region->start < region->end && strnlen(rights, 3) == 3 && rights[2] == 'x';
}

void space_read(space_t *space, images_t *images, uint32_t pid, uint32_t tid)
{
    char path[64], *line = NULL;
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/maps", pid, tid);
    FILE *const maps = fopen(path, "re");
    if (!maps)
        return;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        region_t region;
        line[strcspn(line, "\n")] = '\0';
        if (region_parse(line, &region))
            space_map(space, images, pid, &region);
    }
    free(line);
    fclose(maps);
}

space_t space_copy(const space_t *space, images_t *images, uint32_t pid)
{
    space_t copy = {0};
    for (size_t i = 0; i < space->count; i++) {
        mapping_t mapping = space->items[i];
        if (mapping.image->is_anonymous)
            mapping.image = images_get_anonymous(images, pid);
        else
            mapping.image->users++;
        VECTOR_PUSH(&copy, mapping);
    }
    return copy;
}

void space_free(space_t *space, images_t *images)
{
    for (size_t i = 0; i < space->count; i++)
        images_release(images, space->items[i].image);
    VECTOR_FREE(space);
}
