/* The code that the job runs: files, the vDSO, and each process's anonymous memory. Processes share an image.
 *
 * A file is opened as soon as it is mapped, since it may be gone by the time that a sample needs it. It is read and
 * never mapped, so that truncating it cannot kill us. */
#ifndef TT_KERNEL_IMAGE_H
#define TT_KERNEL_IMAGE_H

#include "base/map.h"
#include "base/vector.h"
#include "kernel/cfi.h"
#include "kernel/record.h"

#include <time.h>

typedef struct {
    uint64_t offset, bytes, address;
} code_segment_t;

typedef struct {
    char *path;
    uint8_t build_id[64];
    uint32_t build_id_bytes;
    bool is_anonymous;
    bool has_site_base;
    uint64_t site_base; /* for whoever makes sites */

    uint64_t key[2];
    uint32_t users;
    uint64_t idle_since;
    int fd;
    struct timespec modified;
    char *memory; /* the vDSO's bytes */
    uint64_t entry;
    VECTOR(code_segment_t) segments;
    cfi_t cfi;
    map_t rules, code;
} image_t;

typedef struct {
    map_t all;
    uint64_t releases;
} images_t;

void images_init(images_t *images);
void images_free(images_t *images);

/* The image of a region of process `pid`, to release, and what to subtract from an address there to get its own. */
image_t *images_get(images_t *images, uint32_t pid, const region_t *region, uint64_t *bias);
image_t *images_get_anonymous(images_t *images, uint32_t pid);
void images_release(images_t *images, image_t *image);

/* Bounds the memory of unused images and of rules. Earlier rules are then gone. */
void images_trim(images_t *images);

/* The rule for a frame that is at `address`, or else that will return there. */
const rule_t *image_rule(image_t *image, uint64_t address, bool is_exact);

/* The ARCH_CODE_BYTES before an address; zeros if they cannot be read. */
const uint8_t *image_code_before(image_t *image, uint64_t address);

#endif
