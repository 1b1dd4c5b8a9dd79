/* Joins the streams of successive collectors into one. A successor starts each run afresh, and repeats the events that
 * were not yet on file; this leaves out what the reader already has, so that the stream still adds up. */
#ifndef TT_CLI_CONTROL_STITCH_H
#define TT_CLI_CONTROL_STITCH_H

#include "base/vector.h"

#include <stdint.h>
#include <stdio.h>

typedef struct {
    uint64_t next_seq, last_ts;
} stitched_core_t;

typedef struct {
    char *name;
    char id[17];
    char *held_start; /* a repeated run_start, until run_info shows whether it is a new run of the same name */
    uint64_t lost;
    VECTOR(stitched_core_t) cores;
} stitched_run_t;

typedef struct {
    uint64_t run_lines; /* bit N: the reader wants the run_* type N; we need them all */
    VECTOR(stitched_run_t) runs;
    size_t latest;
} stitch_t;

/* Passes on the whole lines in `bytes`, and returns how many bytes those were. */
size_t stitch_lines(stitch_t *stitch, const char *bytes, size_t length, FILE *out);

void stitch_free(stitch_t *stitch);

#endif
