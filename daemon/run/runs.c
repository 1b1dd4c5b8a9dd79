#include "daemon/run/runs.h"

#include <string.h>

void runs_init(runs_t *runs, const options_t *options, io_t *io)
{
    *runs = (runs_t){.options = options, .io = io, .allowance = UINT32_MAX, .origin = origin_find()};
    store_init(&runs->store, options, io);
    live_init(&runs->live, options, io);
    helpers_init(&runs->helpers, options);
    watches_init(&runs->watches, options);
}

void runs_announce_folder(const runs_t *runs, uid_t uid, const char *name)
{
    if (!runs->folder_made)
        return;
    char *const path = folder_path(runs->options, uid, name);
    runs->folder_made(runs->owner, path);
    free(path);
}

void runs_share_cpu_time(runs_t *runs)
{
    uint64_t events = 0;
    for (const run_t *run = runs->first; run; run = run->next)
        events += run->unshared_events;
    const uint64_t now_ns = tt_posix_ns(CLOCK_PROCESS_CPUTIME_ID), used_ns = now_ns - runs->shared_cpu_ns;
    runs->shared_cpu_ns = now_ns;
    for (run_t *run = runs->first; run && events; run = run->next) {
        run->cpu_ns += (uint64_t)((unsigned __int128)used_ns * run->unshared_events / events);
        run->unshared_events = 0;
    }
}

run_t *runs_find(const runs_t *runs, uint64_t inode)
{
    run_t *run = runs->first;
    while (run && (run->source.inode != inode || run->phase == PHASE_DONE))
        run = run->next;
    return run;
}

run_t *runs_find_id(const runs_t *runs, const char *id, uid_t uid)
{
    run_t *run = runs->first;
    while (run && (strcmp(run->id, id) != 0 || run->peer.uid != uid || run->phase == PHASE_DONE))
        run = run->next;
    return run;
}
