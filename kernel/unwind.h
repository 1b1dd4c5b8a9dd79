/* From a snapshot to its chain of callers: by call frame information, and by frame pointers where there is none. */
#ifndef TT_KERNEL_UNWIND_H
#define TT_KERNEL_UNWIND_H

#include "kernel/space.h"

#define MOST_DEPTH 512u

typedef struct {
    const mapping_t *mapping; /* NULL, for the first alone, outside all code */
    uint64_t address;
} unwound_frame_t;

/* The first is the instruction itself. The others are return addresses, or 1 past an instruction that a signal hit. */
typedef struct {
    uint32_t depth;
    bool is_cut; /* it does not reach the thread's entry */
    unwound_frame_t frames[MOST_DEPTH];
} unwound_t;

void unwind(const space_t *space, const snapshot_t *snapshot, unwound_t *result);

#endif
