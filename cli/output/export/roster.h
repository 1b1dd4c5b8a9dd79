/* The processes and threads of a timeline, under ids that a viewer can tell apart.
 *
 * A program's run and the kernel's both tell of the same process, and other hosts and jobs use the same ids for other
 * ones. Each keeps its own id unless that is taken.
 */
#ifndef TT_CLI_OUTPUT_EXPORT_ROSTER_H
#define TT_CLI_OUTPUT_EXPORT_ROSTER_H

#include "analysis/model/model.h"
#include "base/map.h"

/* Linux has no id from here on. */
#define FIRST_SPARE_ID UINT32_C(5000000)

typedef struct {
    uint32_t index; /* from 0 */
    uint32_t id, own_id;
    const run_t *run; /* the latest of its own; NULL if only the kernel tells of it */
    uint32_t program; /* the kernel's name for it */
} shown_process_t;

/* A stretch in one state of the kernel's scheduler. */
typedef struct {
    os_state_t state;
    uint32_t cpu; /* that it runs on; otherwise its waker's, or its last */
    uint64_t start, end;
    const struct shown_thread *waker; /* that made it runnable; or NULL */
} stay_t;

typedef struct shown_thread {
    shown_process_t *process;
    uint32_t index;
    uint32_t id, own_id;
    uint32_t name; /* the kernel's */
    uint32_t core; /* of its scheduler's events */
    bool has_core, has_moved;
    bool is_followed; /* it has a stay */
    stay_t stay, last_stay;
} shown_thread_t;

typedef struct {
    const input_t *input;
    VECTOR(shown_process_t *) processes, of_runs;
    VECTOR(shown_thread_t *) threads, of_lanes;
    VECTOR(uint32_t) hosts;        /* by run: its place */
    intern_t places;               /* jobs on hosts, and hosts */
    map_t by_pid, by_tid, by_core; /* (place, pid), (process, tid), (place, core) */
    map_t taken_ids, taken_cpus;
    uint32_t spare_ids;
} roster_t;

roster_t roster_new(const input_t *input);
void roster_free(roster_t *roster);

uint32_t roster_spare_id(roster_t *roster);

/* These add what they do not know yet. */
shown_process_t *roster_process(roster_t *roster, const run_t *run);
shown_thread_t *roster_thread(roster_t *roster, const run_t *run, uint32_t tid);
shown_thread_t *roster_lane(roster_t *roster, const lane_t *lane);
uint32_t roster_cpu(roster_t *roster, const lane_t *lane);

/* NULL for a lane that roster_lane() has not seen. */
const shown_thread_t *roster_find_lane(const roster_t *roster, uint64_t index);

/* Ranks in their order, and then the others as they were met. */
static inline uint64_t roster_position(const shown_process_t *process)
{
    return process->run && process->run->rank >= 0 ? (uint64_t)process->run->rank : (1u << 24) + process->index;
}

/* To be freed. Each reads well with the id after it, which is where Perfetto puts that. */
char *roster_process_title(const roster_t *roster, const shown_process_t *process);
char *roster_thread_title(const roster_t *roster, const shown_thread_t *thread);

#endif
