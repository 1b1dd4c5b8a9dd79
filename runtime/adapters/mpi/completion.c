#include "runtime/adapters/mpi/completion.h"

static void *many_handles(const struct completion *completion)
{
    return (status_t *)completion->heap + completion->count;
}

void *completion_begin_many(struct completion *completion, const void *requests, void *statuses)
{
    completion->heap = malloc(completion->count * (sizeof(status_t) + sizeof(handle_t)));
    if (!completion->heap) {
        completion->count = 0;
        return statuses;
    }
    memcpy(many_handles(completion), requests, completion->count * abi.handle_size);
    return is_ignored(statuses) ? completion->heap : statuses;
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

void completion_record(const struct completion *completion, int result, const void *requests, const void *statuses,
                       struct outcome outcome)
{
    const void *const before = completion->heap ? many_handles(completion) : completion->few_handles;
    if (result == SUCCESS ? outcome.flag && !*outcome.flag : !has_answer(completion->count, before, requests))
        return;
    const int done = !outcome.indices ? (int)completion->count : outcome.count ? *outcome.count : 1;
    for (int i = 0; i < done && (size_t)i < completion->count; i++) {
        const size_t index = (size_t)(outcome.indices ? outcome.indices[i] : i);
        if (index < completion->count && (result == SUCCESS || was_freed(before, requests, index)))
            request_complete(handle_at(before, index), completion->moment,
                             (const char *)statuses + (size_t)i * abi.status_size);
    }
}
