#include "daemon/server/orders.h"

#include "base/parse.h"
#include "daemon/server/requests.h"
#include "shm/pin.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NO_WINDOW "this collector keeps no window: start it with --keep-last, such as --keep-last 2s"

static bool is_called(const run_t *run, const peer_t *peer, const char *wanted)
{
    char name[RUN_NAME_BYTES + USER_NAME_BYTES];
    feed_name_for(&run->feed, peer, name, sizeof name);
    uint64_t pid = 0;
    return run->phase <= PHASE_FLOWING && peer_may_see(peer, run->peer.uid) && *wanted &&
           (!strcmp(wanted, name) || (tt_parse_count(wanted, &pid) && pid == (uint64_t)run->peer.pid));
}

/* Without a name, it means all of the asker's runs. */
static bool is_meant(const run_t *run, const peer_t *peer, const char *wanted)
{
    return *wanted ? is_called(run, peer, wanted)
                   : run->phase <= PHASE_FLOWING && (peer_is_owner(peer) || peer->uid == run->peer.uid);
}

static void refuse_run(outbox_t *outbox, const char *wanted)
{
    if (*wanted)
        request_refuse(outbox, "no run called '%s' is going on. `ticktrail status` lists them", wanted);
    else
        request_refuse(outbox, "no program of yours is recording");
}

/* NULL, having refused. */
static rules_t *read_rules(const server_t *server, const cJSON *list, outbox_t *outbox)
{
    if (!tt_keeps(server->options.keep) || !cJSON_IsArray(list)) {
        request_refuse(outbox, "%s", cJSON_IsArray(list) ? NO_WINDOW : "'triggers' takes an array of texts");
        return NULL;
    }
    tt_triggers_t triggers = {0};
    for (const cJSON *item = list->child; item; item = item->next) {
        const char *const rule = cJSON_IsString(item) ? item->valuestring : "";
        const char *const problem = tt_triggers_add(&triggers, rule);
        if (problem) {
            request_refuse(outbox, "bad trigger '%.100s': %s. Good ones are " TT_TRIGGER_EXAMPLES, rule, problem);
            return NULL;
        }
    }
    return rules_new(&triggers);
}

void order_set(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox)
{
    const char *const wanted = document_text(request, "run");
    const cJSON *const list = cJSON_GetObjectItemCaseSensitive(request, "triggers");
    const int detail = tt_parse_choice(document_text(request, "detail"), tt_detail_names, TT_DETAIL_NONE);
    if (detail < 0 && (!list || cJSON_HasObjectItem(request, "detail"))) {
        request_refuse(outbox, "'detail' takes full, work, spans or off");
        return;
    }
    if (detail >= 0 && !*wanted) {
        request_refuse(outbox, "'detail' needs a 'run'. `ticktrail status` lists them");
        return;
    }
    rules_t *const rules = list ? read_rules(server, list, outbox) : NULL;
    if (list && !rules)
        return;
    bool has_changed = rules && !*wanted && peer_is_owner(peer);
    if (has_changed) {
        rules_release(server->runs.watches.rules);
        server->runs.watches.rules = rules_share(rules);
    }
    for (run_t *run = server->runs.first; run && !(has_changed && *wanted); run = run->next) {
        if (!is_meant(run, peer, wanted))
            continue;
        if (detail >= 0)
            source_set_detail(&run->source, (tt_detail_t)detail);
        if (rules)
            watch_set_rules(&run->watch, rules);
        run_wake(run);
        has_changed = true;
    }
    if (rules)
        rules_release(rules);
    has_changed ? outbox_put_line(outbox, REQUEST_GRANTED) : refuse_run(outbox, wanted);
}

snapshot_order_t *order_snapshot(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox)
{
    if (!tt_keeps(server->options.keep)) {
        request_refuse(outbox, NO_WINDOW);
        return NULL;
    }
    const char *const wanted = document_text(request, "run");
    if (server->options.is_private && cJSON_IsTrue(cJSON_GetObjectItem(request, "died"))) {
        server->snapshots.death_ns = tt_host_ns();
        outbox_put_line(outbox, REQUEST_GRANTED);
        return NULL;
    }
    snapshot_order_t *const order = snapshot_order_new();
    uint32_t found = 0;
    for (run_t *run = server->runs.first; run && !(found && server->options.is_private); run = run->next) {
        if (!watch_keeps(&run->watch) || !is_meant(run, peer, wanted))
            continue;
        found++;
        if (!snapshots_take(&server->snapshots, run, order))
            order->error = store_is_full(&server->runs.store) ? EDQUOT : EBUSY;
    }
    if (found)
        return order;
    snapshot_order_release(order);
    refuse_run(outbox, wanted);
    return NULL;
}

bool order_answer_snapshot(const snapshot_order_t *order, outbox_t *outbox)
{
    if (order->holders > 1)
        return false;
    if (order->error) {
        request_refuse(outbox, "cannot write the snapshot%s: %s", order->folders->child ? " of every run" : "",
                       order->error == EBUSY ? "too many others are still being written" : strerror(order->error));
        return true;
    }
    cJSON *const answer = cJSON_CreateObject();
    cJSON_AddTrueToObject(answer, "ok");
    cJSON_AddItemToObject(answer, "folders", cJSON_Duplicate(order->folders, true));
    request_reply(outbox, answer);
    return true;
}

/* Others must not be able to fill the disk with pins. NULL if it is allowed, which uses up some of their share. */
static const char *claim_pin(cap_t *cap, const peer_t *peer, const cJSON *document)
{
    const uint64_t max_disk = cap->runs->options->max_disk;
    const uint64_t bytes = document_count(cJSON_GetObjectItem(document, "totals"), "bytes") + CAP_OPEN_RUN_BYTES;
    if (peer->privileged || !max_disk)
        return NULL;
    if (recovery_is_due(document) || cJSON_HasObjectItem(document, "resumable"))
        return "only the collector's own user can pin a run that has not ended";
    if (cap->pinned + bytes > max_disk / 2)
        return "pinned runs would take more than half of --max-disk. Copy it instead";
    cap->pinned += bytes;
    cap->pinned_so_far += bytes;
    return NULL;
}

void order_pin(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox)
{
    const char *const name = document_text(request, "run");
    const bool pins = !cJSON_IsTrue(cJSON_GetObjectItem(request, "remove"));
    const uid_t uid =
        peer->privileged && cJSON_HasObjectItem(request, "uid") ? (uid_t)document_count(request, "uid") : peer->uid;
    char *const path = folder_path(&server->options, uid, name);
    const bool may_exist = server->options.formats && folder_name_is_safe(name);
    const int folder = may_exist ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW) : -1;
    cJSON *const document = folder >= 0 ? folder_read_json(folder, "run.json") : NULL;
    const char *const id = document_text(request, "id");
    const char *problem = NULL;
    if (!document || !peer_may_see(peer, (uid_t)document_count(document, "uid")) ||
        (*id && strcmp(id, document_text(document, "id")) != 0))
        problem = "this collector has no such run of yours";
    else if (pins && !pin_is_set(folder))
        problem = claim_pin(&server->survey.cap, peer, document);
    const int error = problem ? 0 : pin_set(folder, pins);
    if (problem || error)
        request_refuse(outbox, "cannot %s '%.200s': %s", pins ? "pin" : "unpin", name,
                       problem ? problem : strerror(error));
    else
        outbox_put_line(outbox, REQUEST_GRANTED);
    cJSON_Delete(document);
    if (folder >= 0)
        close(folder);
    free(path);
}
