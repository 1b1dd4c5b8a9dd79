/* A process's executable memory. The kernel tells of no unmapping, so a region stays until another covers it. */
#ifndef TT_KERNEL_SPACE_H
#define TT_KERNEL_SPACE_H

#include "kernel/image.h"

typedef struct {
    uint64_t start, end;
    uint64_t bias; /* an address here, less the image's own */
    image_t *image;
} mapping_t;

/* In order of address. All zeros is an empty one. */
typedef VECTOR(mapping_t) space_t;

void space_map(space_t *space, images_t *images, uint32_t pid, const region_t *region);

/* Adds what /proc shows for thread `tid` of process `pid`. */
void space_read(space_t *space, images_t *images, uint32_t pid, uint32_t tid);

/* For the new process `pid`. */
space_t space_copy(const space_t *space, images_t *images, uint32_t pid);

void space_free(space_t *space, images_t *images);

/* NULL outside all of it. */
const mapping_t *space_find(const space_t *space, uint64_t address);

/* A line of /proc/PID/maps, without its newline. False unless it is executable. */
bool region_parse(const char *line, region_t *region);

#endif
