#include "daemon/server/admission.h"

#include "base/minmax.h"
#include "daemon/io/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool capture_is_over(const runs_t *runs, uint64_t now_ns)
{
    return (runs->options->capture_until_ns && now_ns >= runs->options->capture_until_ns) ||
           store_is_full(&runs->store);
}

/* Opens and closes the window of `ticktrail run --delay`, `--duration` and `--max-size`. */
static void bound_capture(run_t *run, uint64_t now_ns)
{
    source_t *const source = &run->source;
    const bool held = atomic_load_explicit(&source->header->held, memory_order_relaxed);
    if (capture_is_over(run->runs, now_ns)) {
        if (held || source_detail(source) != TT_DETAIL_OFF)
            source_set_detail(source, TT_DETAIL_OFF);
    } else if (held && now_ns >= run->runs->options->capture_from_ns) {
        source_set_detail(source, (tt_detail_t)source->identity.detail);
    }
}

const char *admit(server_t *server, int segment, const peer_t *peer, int connection, uint64_t *inode)
{
    const options_t *const options = &server->options;
    runs_t *const runs = &server->runs;
    struct stat status = {0};
    fstat(segment, &status);
    *inode = status.st_ino;
    char id[RUN_ID_BYTES];
    snprintf(id, sizeof id, RUN_ID_FORMAT, options->is_private ? source_peek(segment).identity.id : 0);
    if (runs_find(runs, *inode) || (options->is_private && journal_has_settled(&server->job.journal, id))) {
        close(segment);
        return NULL;
    }
    limit_t count = {0}, bytes = {0};
    for (const run_t *run = runs->first; run; run = run->next) {
        const bool is_theirs = run->peer.uid == peer->uid;
        count = (limit_t){count.in_all + 1, count.per_user + is_theirs};
        bytes = (limit_t){bytes.in_all + run->source.layout.end, bytes.per_user + is_theirs * run->source.layout.end};
    }
    if (!peer_allowance(peer->uid, options->runs, count)) {
        close(segment);
        return count.in_all < options->runs.in_all ? "it has too many runs at once (see ticktraild --max-runs-per-user)"
                                                   : server->too_many_runs;
    }
    const char *problem = NULL;
    run_t *const run =
        run_new(runs, segment, peer, connection, peer_allowance(peer->uid, options->segment_bytes, bytes), &problem);
    if (!run)
        return problem;
    adoption_let_go(&server->adoption, run->source.identity.id, peer->uid);
    survey_let_go(&server->survey, run->id);
    if (options->is_private) {
        run->source.header->peer_pid = peer->pid;
        journal_note_admission(&server->job.journal, run->id, peer->pid);
    } else if (connection != ADMIT_STORED) {
        manager_store(&run->source, peer);
    }
    /* A pid that brings another segment has called exec, if its first image turns out to be gone. */
    for (run_t *earlier = runs->first; earlier; earlier = earlier->next) {
        if (peer->pid > 0 && earlier->peer.pid == peer->pid && earlier->peer.uid == peer->uid &&
            earlier->source.identity.start.ns < run->source.identity.start.ns) {
            earlier->life.replaced = true;
            life_suspect(&earlier->life);
            run_step(earlier, tt_host_ns()); /* it gets the lower number */
        }
    }
    if (!*run->at->name && capture_is_over(runs, run->source.identity.start.ns))
        run_shut_out(run);
    bound_capture(run, tt_host_ns());
    run->next = runs->first;
    runs->first = run;
    return NULL;
}

static bool readmit(void *server, int segment, const peer_t *peer)
{
    uint64_t inode = 0;
    const char *const problem = admit(server, segment, peer, ADMIT_STORED, &inode);
    if (problem)
        log_warning("cannot continue the run of pid %d: %s", (int)peer->pid, problem);
    return !problem;
}

void admit_stored(server_t *server)
{
    manager_hand_back(&server->manager, readmit, server);
}

static void retire(server_t *server, const run_t *run)
{
    const bool is_left_to_successor = run->stopping && run->state == RUN_INCOMPLETE;
    const uint64_t until_ns = server->options.capture_until_ns;
    if (run->is_shut_out && (!until_ns || run->source.identity.start.ns < until_ns))
        job_count_untraced(server, &run->peer, run->source.identity.id, "--max-size left no room for another run");
    if (server->options.is_private)
        journal_note_end(&server->job.journal, run->id, *run->at->name ? status_entry(run) : NULL,
                         run->at->filed.bytes + run->overhead_bytes, !is_left_to_successor);
    else if (*run->at->name)
        status_remember(&server->status, status_entry(run));
    if (!is_left_to_successor)
        manager_forget(&run->source, &run->peer);
}

uint64_t admission_step(server_t *server, uint64_t now_ns)
{
    const options_t *const options = &server->options;
    runs_t *const runs = &server->runs;
    uint64_t due = now_ns < options->capture_from_ns    ? options->capture_from_ns
                   : now_ns < options->capture_until_ns ? options->capture_until_ns
                                                        : UINT64_MAX;
    for (run_t *run = runs->first; run; run = run->next) {
        const bool was_done = run->phase == PHASE_DONE;
        if (options->is_private && !was_done)
            bound_capture(run, now_ns);
        runs->is_near_cap = cap_is_near(&server->survey.cap);
        const uint64_t run_due = was_done ? UINT64_MAX : run_step(run, now_ns);
        if (run->phase == PHASE_DONE && !run->is_remembered)
            retire(server, run);
        run->is_remembered = run->phase == PHASE_DONE;
        due = run->phase == PHASE_DONE ? due : min_u64(run_due, due);
    }
    due = min_u64(due, snapshots_step(&server->snapshots, now_ns));
    for (run_t **link = &runs->first; *link;) {
        run_t *const run = *link, *const next = run->next;
        if (run->phase == PHASE_DONE && run_free(run))
            *link = next;
        else
            link = &run->next;
    }
    return due;
}
