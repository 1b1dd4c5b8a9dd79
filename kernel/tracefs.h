/* The ids and layouts of the tracepoints that we use, which differ from kernel to kernel. */
#ifndef TT_KERNEL_TRACEFS_H
#define TT_KERNEL_TRACEFS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t id;    /* 0: the kernel lacks it */
    uint32_t field; /* the offset of the one field of its own that we read */
} tracepoint_t;

typedef struct {
    tracepoint_t waking;    /* pid */
    tracepoint_t switching; /* prev_state */
    tracepoint_t packet;
} tracepoints_t;

/* False if the scheduler's cannot be read. Mounts nothing that anyone can see. */
bool tracefs_read(tracepoints_t *tracepoints);

/* From the text of a `format` file. */
tracepoint_t tracefs_parse(const char *format, const char *field);

#endif
