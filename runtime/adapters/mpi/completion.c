#include "runtime/adapters/mpi/completion.h"

#include <stdlib.h>

static void *many_handles(const struct completion *completion)
{
    return (status_t *)completion->heap + completion->count;
}

void *completion_begin(struct completion *completion, int count, const void *requests, void *statuses,
                       struct outcome outcome)
{
    if (are_few(count, requests))
        return completion_begin_few(completion, count, requests, statuses, outcome);
    completion->heap = requests && count > 0 ? malloc((size_t)count * (sizeof(status_t) + sizeof(handle_t))) : NULL;
    completion->count = completion->heap ? (size_t)count : 0;
    if (!completion->heap)
        return statuses;
    completion->moment = registry_now(&request_registry);
    completion->requests = requests;
    completion->outcome = outcome;
    memcpy(many_handles(completion), requests, completion->count * abi.handle_size);
    statuses = is_ignored(statuses) ? completion->heap : statuses;
    completion->statuses = statuses;
    return statuses;
}

void completion_release(const struct completion *completion)
{
    if (completion->count > FEW_REQUESTS)
        free(completion->heap);
}

static bool was_freed(const void *before, const void *after, size_t index)
{
    return handle_at(before, index) != handle_at(after, index);
}

/* After an error, the call's answer means something only if it got as far as freeing a request. */
static bool has_answer(size_t count, const void *before, const void *after)
{
    for (size_t i = 0; i < count; i++)
        if (was_freed(before, after, i))
            return true;
    return false;
}

void completion_record(const struct completion *completion, int result)
{
    if (!completion->count)
        return;
    const struct outcome outcome = completion->outcome;
    const void *const requests = completion->requests;
    const void *const before = completion->count > FEW_REQUESTS ? many_handles(completion) : completion->few_handles;
    if (result == SUCCESS ? outcome.flag && !*outcome.flag : !has_answer(completion->count, before, requests))
        return;
    const int done = !outcome.indices ? (int)completion->count : outcome.count ? *outcome.count : 1;
    for (int i = 0; i < done && (size_t)i < completion->count; i++) {
        const size_t index = (size_t)(outcome.indices ? outcome.indices[i] : i);
        if (index < completion->count && (result == SUCCESS || was_freed(before, requests, index)))
            request_complete(handle_at(before, index), completion->moment,
                             (const char *)completion->statuses + (size_t)i * abi.status_size);
    }
}
