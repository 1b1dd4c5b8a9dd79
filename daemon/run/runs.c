#include "daemon/run/runs.h"

#include <string.h>

void runs_init(runs_t *runs, const options_t *options, io_t *io)
{
    *runs = (runs_t){.options = options, .io = io, .allowance = UINT32_MAX, .origin = origin_find()};
    store_init(&runs->store, options, io);
    live_init(&runs->live, options, io);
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
