/* Picks, from the events on one side of a window, those that bear on it. It goes away from the window: back in time
 * through what came before, or on through what came after. Looking back, it keeps
 *
 *   - each span that is still open, each thread's and VP's last closed one, and each VP's last use of each lock;
 *   - each thread's and live VP's last event of each type, in each of its last two units of work;
 *   - all that each thread did since its counters were last read, among which its CPU time is shared out;
 *   - whatever is said once: a loop's start, a live VP's creation, a loss.
 *
 * Looking on, it keeps the mirror image. */
#ifndef TT_ANALYSIS_READ_SURVIVORS_H
#define TT_ANALYSIS_READ_SURVIVORS_H

#include "base/map.h"
#include "shm/loose_ends.h"

#define TYPE_BIT(type) (UINT64_C(1) << (type))

typedef struct {
    bool looks_back, has_counters;
    bool has_steal;      /* one `host_steal` line is kept, which shows that steal was measured */
    uint64_t open_spans; /* kept so far, since they reach the edge at which the look began */
    map_t threads, vps, holds;
} survivors_t;

survivors_t survivors_new(bool looks_back, bool has_counters);
void survivors_free(survivors_t *survivors);

/* Whether to keep the next event. */
bool survivors_take(survivors_t *survivors, const tt_loose_end_t *event, bool is_measured);

/* Whether more events of these types from a thread or VP would be kept only if they are far-reaching. */
bool survivors_have_enough(const survivors_t *survivors, bool is_vp, uint64_t id, uint64_t types);

#endif
