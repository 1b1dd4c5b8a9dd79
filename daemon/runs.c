#include "daemon/runs.h"

#include "daemon/keep/cap.h"
#include "daemon/keep/survey.h"
#include "daemon/log.h"
#include "daemon/manager.h"
#include "daemon/status.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static run_t *runs;

run_t *runs_first(void)
{
    return runs;
}

run_t *runs_find(uint64_t inode)
{
    run_t *run = runs;
    while (run && (run->source.inode != inode || run->phase == PHASE_DONE))
        run = run->next;
    return run;
}

run_t *runs_find_id(const char *id, uid_t uid)
{
    run_t *run = runs;
    while (run && (strcmp(run->id, id) != 0 || run->peer.uid != uid || run->phase == PHASE_DONE))
        run = run->next;
    return run;
}

static bool capture_is_over(uint64_t now_ns)
{
    return (options.capture_until_ns && now_ns >= options.capture_until_ns) || sink_capture_is_full();
}

/* Opens and closes the window of `ticktrail run --delay`, `--duration` and `--max-size`. */
static void bound_capture(run_t *run, uint64_t now_ns)
{
    source_t *const source = &run->source;
    const bool held = atomic_load_explicit(&source->header->held, memory_order_relaxed);
    if (capture_is_over(now_ns)) {
        if (held || source_detail(source) != TT_DETAIL_OFF)
            source_set_detail(source, TT_DETAIL_OFF);
    } else if (held && now_ns >= options.capture_from_ns) {
        source_set_detail(source, (tt_detail_t)source->identity.detail);
    }
}

const char *runs_admit(int segment, const peer_t *peer, int connection, uint64_t *inode)
{
    struct stat status = {0};
    fstat(segment, &status);
    *inode = status.st_ino;
    if (runs_find(*inode)) {
        close(segment);
        return NULL;
    }
    limit_t count = {0}, bytes = {0};
    for (const run_t *run = runs; run; run = run->next) {
        const bool is_theirs = run->peer.uid == peer->uid;
        count = (limit_t){count.in_all + 1, count.per_user + is_theirs};
        bytes = (limit_t){bytes.in_all + run->source.layout.end, bytes.per_user + is_theirs * run->source.layout.end};
    }
    if (!peer_allowance(peer->uid, options.runs, count)) {
        close(segment);
        return "it has too many runs at once (see ticktraild --max-runs and --max-runs-per-user)";
    }
    const char *problem = NULL;
    run_t *const run =
        run_new(segment, peer, connection, peer_allowance(peer->uid, options.segment_bytes, bytes), &problem);
    if (!run)
        return problem;
    survey_let_go(run->id);
    if (connection >= 0)
        manager_store(&run->source, peer);
    /* A pid that brings another segment has called exec, if its first image turns out to be gone. */
    for (run_t *earlier = runs; earlier; earlier = earlier->next) {
        if (peer->pid > 0 && earlier->peer.pid == peer->pid && earlier->peer.uid == peer->uid &&
            earlier->source.identity.start.ns < run->source.identity.start.ns) {
            earlier->life.replaced = true;
            life_suspect(&earlier->life);
            run_step(earlier, tt_host_ns()); /* it gets the lower number */
        }
    }
    if (options.is_private && capture_is_over(run->source.identity.start.ns))
        run->phase = PHASE_DONE;
    bound_capture(run, tt_host_ns());
    run->next = runs;
    runs = run;
    return NULL;
}

bool runs_readmit(int segment, const peer_t *peer)
{
    uint64_t inode = 0;
    const char *const problem = runs_admit(segment, peer, -1, &inode);
    if (problem)
        log_warning("cannot continue the run of pid %d: %s", (int)peer->pid, problem);
    return !problem;
}

static void retire(run_t *run)
{
    status_remember(run);
    cap_count_documents();
    const bool is_left_to_successor = run->stopping && run->state == RUN_INCOMPLETE;
    if (!is_left_to_successor)
        manager_forget(&run->source, &run->peer);
}

uint64_t runs_step(uint64_t now_ns)
{
    uint64_t due = now_ns < options.capture_from_ns    ? options.capture_from_ns
                   : now_ns < options.capture_until_ns ? options.capture_until_ns
                                                       : UINT64_MAX;
    for (run_t **link = &runs; *link;) {
        run_t *const run = *link, *const next = run->next;
        const bool was_done = run->phase == PHASE_DONE;
        if (options.is_private && !was_done)
            bound_capture(run, now_ns);
        const uint64_t run_due = was_done ? UINT64_MAX : run_step(run, now_ns);
        if (run->phase == PHASE_DONE && !run->is_remembered)
            retire(run);
        run->is_remembered = run->phase == PHASE_DONE;
        if (run->phase == PHASE_DONE && run_free(run)) {
            *link = next;
            continue;
        }
        due = run_due < due ? run_due : due;
        link = &run->next;
    }
    return due;
}
