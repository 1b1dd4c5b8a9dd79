#include "runtime/adapters/mpi/request.h"

#include <stdlib.h>

struct request {
    struct entry entry; /* lasting if the request is persistent */
    bool is_active;
    struct operation operation;
};

struct registry request_registry;

static bool enter(const struct operation *operation, handle_t handle, bool is_persistent)
{
    struct request *const request = malloc(sizeof *request);
    if (!request)
        return false;
    request->entry.is_lasting = is_persistent;
    request->is_active = !is_persistent;
    request->operation = *operation;
    if (registry_add(&request_registry, &request->entry, handle))
        return true;
    free(request);
    return false;
}

static void discard(struct request *request)
{
    operation_release(&request->operation);
    free(request);
}

/* A shared handle could not be told from its likes later. */
static bool is_done_at_once(const struct operation *operation, handle_t handle)
{
    return (handle & abi.done_mask) == abi.done_request && !operation->receives;
}

void request_follow(struct operation *operation, int result, const void *handle)
{
    if (!operation->turn.id)
        return;
    if (result != SUCCESS || is_done_at_once(operation, handle_at(handle, 0)))
        operation_end(operation, false, NULL);
    else if (enter(operation, handle_at(handle, 0), false))
        return;
    operation_release(operation);
}

void request_keep_persistent(struct operation *operation, int result, const void *handle)
{
    /* Ranks may start persistent collectives in different orders, so each counts its own turns. */
    if (operation->part)
        operation->turn = (struct turn){context_id_from(&operation->turn), 0, operation->turn.members};
    if (!operation->turn.id || result != SUCCESS || !enter(operation, handle_at(handle, 0), true))
        operation_release(operation);
}

void request_start_all(int count, const void *handles)
{
    for (int i = 0; handles && i < count; i++) {
        struct request *const request = registry_find(&request_registry, handle_at(handles, (size_t)i), KEEP);
        if (request && request->entry.is_lasting) {
            request->is_active = true;
            operation_start(&request->operation, false);
        }
    }
}

void request_complete(handle_t handle, uint64_t moment, const void *status)
{
    if (handle == abi.no_request)
        return;
    struct request *const request = registry_find_at(&request_registry, handle, moment, TAKE_UNLESS_LASTING);
    if (!request || !request->is_active)
        return;
    operation_end(&request->operation, false, status);
    request->is_active = false;
    request->operation.turn.number++;
    if (!request->entry.is_lasting)
        discard(request);
}

struct request *request_detach(const void *handle, bool is_recorded)
{
    struct request *const request = handle ? registry_find(&request_registry, handle_at(handle, 0), TAKE) : NULL;
    if (!request || !is_recorded || !request->is_active || !request->operation.receives)
        return request;
    /* This is the last chance to learn whether it was cancelled. If it is still pending, its message goes unseen. */
    status_t status;
    int is_complete = false;
    if (mpi.Request_get_status(handle_at(handle, 0), &is_complete, &status) == SUCCESS && is_complete) {
        operation_end(&request->operation, false, &status);
        request->is_active = false;
    }
    request->operation.receives = false;
    return request;
}

void request_abandon(struct request *request, bool is_recorded)
{
    if (request && is_recorded && request->is_active)
        operation_end(&request->operation, false, NULL);
    if (request)
        discard(request);
}
