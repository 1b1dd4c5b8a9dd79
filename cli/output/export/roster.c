#include "cli/output/export/roster.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <string.h>

roster_t roster_new(const input_t *input)
{
    return (roster_t){input,
                      .by_pid = MAP_OF(shown_process_t),
                      .by_tid = MAP_OF(shown_thread_t),
                      .by_core = MAP_OF(uint32_t),
                      .taken_ids = MAP_OF(bool),
                      .taken_cpus = MAP_OF(bool)};
}

void roster_free(roster_t *roster)
{
    VECTOR_FREE(&roster->processes);
    VECTOR_FREE(&roster->of_runs);
    VECTOR_FREE(&roster->threads);
    VECTOR_FREE(&roster->of_lanes);
    VECTOR_FREE(&roster->hosts);
    intern_free(&roster->places);
    map_free(&roster->by_pid);
    map_free(&roster->by_tid);
    map_free(&roster->by_core);
    map_free(&roster->taken_ids);
    map_free(&roster->taken_cpus);
}

uint32_t roster_spare_id(roster_t *roster)
{
    return FIRST_SPARE_ID + roster->spare_ids++;
}

/* Returns whether it was free. */
static bool take(map_t *taken, uint32_t id)
{
    bool *const is_taken = map_get(taken, id, 0);
    const bool was_free = !*is_taken;
    *is_taken = true;
    return was_free;
}

static uint32_t id_for(roster_t *roster, uint32_t own_id)
{
    return own_id && own_id < FIRST_SPARE_ID && take(&roster->taken_ids, own_id) ? own_id : roster_spare_id(roster);
}

/* Takes over `text`. */
static uint32_t place_named(roster_t *roster, char *text)
{
    const uint32_t place = intern(&roster->places, text, strlen(text));
    free(text);
    return place;
}

/* A run that names no job, or no process, shares nothing with another. */
static shown_process_t *process_of(roster_t *roster, const run_t *run, uint32_t pid)
{
    const uint32_t place =
        place_named(roster, pid && *run_job(run) ? xprintf("job %s %s", run_job(run), run_text(run, "host", ""))
                                                 : xprintf("run %" PRIu32, run->index));
    shown_process_t *const process = map_get(&roster->by_pid, place, pid);
    if (!process->id) {
        *process = (shown_process_t){(uint32_t)roster->processes.count, id_for(roster, pid), .own_id = pid};
        VECTOR_PUSH(&roster->processes, process);
    }
    return process;
}

shown_process_t *roster_process(roster_t *roster, const run_t *run)
{
    shown_process_t **const known = VECTOR_AT(&roster->of_runs, run->index);
    if (!*known) {
        const double pid = run_number(run, "pid", 0);
        *known = process_of(roster, run, pid > 0 && pid < UINT32_MAX ? (uint32_t)pid : 0);
        (*known)->run = run;
    }
    return *known;
}

static shown_thread_t *thread_of(roster_t *roster, shown_process_t *process, uint32_t tid)
{
    shown_thread_t *const thread = map_get(&roster->by_tid, process->index, tid);
    if (!thread->id) {
        *thread = (shown_thread_t){process, (uint32_t)roster->threads.count,
                                   tid && tid == process->own_id ? process->id : id_for(roster, tid), .own_id = tid};
        VECTOR_PUSH(&roster->threads, thread);
    }
    return thread;
}

shown_thread_t *roster_thread(roster_t *roster, const run_t *run, uint32_t tid)
{
    return thread_of(roster, roster_process(roster, run), tid);
}

shown_thread_t *roster_lane(roster_t *roster, const lane_t *lane)
{
    shown_thread_t **const known = VECTOR_AT(&roster->of_lanes, lane->index);
    if (!*known)
        *known =
            thread_of(roster, lane->pid ? process_of(roster, lane->run, lane->pid) : roster_process(roster, lane->run),
                      lane->tid);
    if (lane->name)
        (*known)->name = lane->name;
    if (lane->program)
        (*known)->process->program = lane->program;
    return *known;
}

const shown_thread_t *roster_find_lane(const roster_t *roster, uint64_t index)
{
    return index < roster->of_lanes.count ? roster->of_lanes.items[index] : NULL;
}

uint32_t roster_cpu(roster_t *roster, const lane_t *lane)
{
    uint32_t *const host = VECTOR_AT(&roster->hosts, lane->run->index);
    if (!*host)
        *host = place_named(roster, xprintf("host %s", run_text(lane->run, "host", "")));
    const bool is_new = !map_find(&roster->by_core, *host, lane->core);
    uint32_t *const cpu = map_get(&roster->by_core, *host, lane->core);
    if (is_new)
        for (*cpu = lane->core; !take(&roster->taken_cpus, *cpu);)
            ++*cpu;
    return *cpu;
}

char *roster_process_title(const roster_t *roster, const shown_process_t *process)
{
    const run_t *const run = process->run;
    if (run)
        return run->rank >= 0 ? xprintf("%s (rank %" PRId32 ")", run->name, run->rank) : xstrdup(run->name);
    return xstrdup(process->program ? input_name(roster->input, process->program) : "process");
}

char *roster_thread_title(const roster_t *roster, const shown_thread_t *thread)
{
    char core[32] = "", own_id[32] = "";
    if (thread->has_core && !thread->has_moved && !thread->name)
        snprintf(core, sizeof core, "core %" PRIu32 ", ", thread->core);
    if (thread->own_id && thread->id != thread->own_id)
        snprintf(own_id, sizeof own_id, " %" PRIu32 ", shown as", thread->own_id);
    return xprintf("%s%s%s", core, thread->name ? input_name(roster->input, thread->name) : "thread", own_id);
}
