/* Cuts events into pieces of work: units, spans, and the fragments between a thread's MPI calls. */
#ifndef TT_CLI_VARIANCE_PIECES_H
#define TT_CLI_VARIANCE_PIECES_H

#include "base/map.h"
#include "base/vector.h"
#include "cli/variance/variance.h"

typedef struct {
    const run_t *run;
    uint32_t core; /* where it ended */
    code_t code;
    workload_t workload;
    uint64_t size;   /* in the workload's terms */
    uint64_t end;    /* as a `ts` */
    uint64_t ns;     /* while its VP or thread ran */
    uint64_t off_ns; /* of that, known to have been off the CPU */
    uint64_t own_ns; /* of `ns`, what no piece within it accounts for */
} piece_t;

typedef struct {
    const input_t *input;
    window_t window;
    uint64_t observed_ns, discarded; /* within the window */
    map_t strands;
    VECTOR(uint64_t) lost;     /* by run, up to the event in hand: the reader may be ahead */
    VECTOR(uint8_t) name_kind; /* by name */
    size_t known_counters;
    int instructions, cpu_time; /* counter indices, or -1 */
} pieces_t;

pieces_t pieces_new(const input_t *input, const variance_options_t *options);
void pieces_free(pieces_t *pieces);

/* True if the event ended a piece that has a workload. */
bool pieces_add(pieces_t *pieces, const event_t *event, piece_t *piece);

static inline bool piece_is_within(const piece_t *piece, window_t window)
{
    return window_holds(window, piece->end - piece->ns / 2);
}

#endif
