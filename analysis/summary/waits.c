/* The critical path's waits, by reason and by the program's own calling line. */
#include "analysis/summary/profile.h"

#include <string.h>

const char *const reason_keys[REASON_COUNT] = {
    [REASON_UNKNOWN] = "unknown", [REASON_NO_CORE] = "no_core",   [REASON_SLEEP] = "sleep",     [REASON_IO] = "io",
    [REASON_OUTSIDE] = "outside", [REASON_SPINNING] = "spinning", [REASON_OFF_CPU] = "off_cpu", [REASON_MPI] = "mpi"};

const char *const reason_titles[REASON_COUNT] = {
    [REASON_UNKNOWN] = "unknown", [REASON_NO_CORE] = "no free core",    [REASON_SLEEP] = "sleep",
    [REASON_IO] = "I/O",          [REASON_OUTSIDE] = "outside the job", [REASON_SPINNING] = "spinning",
    [REASON_OFF_CPU] = "off-CPU", [REASON_MPI] = "within MPI"};

reason_t reason_of_block(labels_t *labels, const model_totals_t *totals, uint32_t id)
{
    const label_kind_t kind = labels_get(labels, id)->kind;
    if (kind == LABEL_SAMPLE || kind == LABEL_THREAD)
        return REASON_SPINNING;
    const role_t role = labels_meaning(labels, id)->role;
    if (role_is_mpi(role))
        return REASON_MPI;
    if (kind == LABEL_UNIT && role != ROLE_POLL)
        return REASON_SLEEP; /* its scheduler or adapter would have known a waker */
    if (role == ROLE_OTHER && totals->is_attached && totals->kernel == KERNEL_FULL)
        return REASON_OUTSIDE;
    return role_reason(role, totals->kernel != KERNEL_USER);
}

static void add_wait(map_t *rows, const tally_t *tally, uint32_t id, reason_t reason, uint64_t ns)
{
    if (!ns)
        return;
    const labels_t *const labels = model_labels(tally->model);
    const label_t *const label = labels_get(labels, id);
    const site_t *const frame = labels_own_frame(labels, id);
    wait_row_t *const row = map_get(rows, frame ? (uintptr_t)frame->label : 0, (uint64_t)label->program << 8 | reason);
    const char *const call = label->kind == LABEL_SAMPLE ? "" : input_name(tally->input, label->name);
    if (ns > row->ns)
        row->call = strcmp(call, "blocked") == 0 || (!frame && reason == REASON_NO_CORE) ? "" : call;
    *row = (wait_row_t){frame, input_name(tally->input, label->program), row->call, reason, row->ns + ns};
}

static int by_length(const void *left, const void *right)
{
    const wait_row_t *const a = left, *const b = right;
    if (a->ns != b->ns || a->reason != b->reason)
        return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->reason, b->reason);
    return strcmp(a->frame ? a->frame->label : a->program, b->frame ? b->frame->label : b->program);
}

void profile_add_waits(profile_t *profile, const tally_t *tally, const link_t *links, size_t count)
{
    const model_totals_t *const totals = model_totals(tally->model);
    map_t rows = MAP_OF(wait_row_t);
    for (uint32_t id = 0; id < count; id++) {
        const link_t *const link = &links[id];
        add_wait(&rows, tally, id, REASON_NO_CORE, link->ready_ns);
        if (link->blocked_ns)
            add_wait(&rows, tally, id, reason_of_block(model_labels(tally->model), totals, id), link->blocked_ns);
        if ((totals->has_adapter || totals->has_messages) && totals->has_cpu_time && !totals->kernel)
            add_wait(&rows, tally, id, REASON_OFF_CPU, link->wait_ns - link->ready_ns - link->blocked_ns);
    }
    for (const map_entry_t *entry = NULL; (entry = map_next(&rows, entry));)
        VECTOR_PUSH(&profile->waits, *(const wait_row_t *)entry->value);
    VECTOR_SORT(&profile->waits, by_length);
    map_free(&rows);
}

uint64_t profile_waited(const profile_t *profile, reason_t reason)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < profile->waits.count; i++)
        ns += profile->waits.items[i].reason == reason ? profile->waits.items[i].ns : 0;
    return ns;
}
