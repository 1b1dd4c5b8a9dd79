/* Finds out what a wait or a test has completed. The library overwrites the handles, so they are copied first, and a
 * wildcard needs a status even if the program wants none. */
#ifndef TT_ADAPTERS_MPI_COMPLETION_H
#define TT_ADAPTERS_MPI_COMPLETION_H

#include "runtime/adapters/mpi/request.h"

#include <stdlib.h>
#include <string.h>

enum { FEW_REQUESTS = 16 };

struct completion {
    size_t count;
    uint64_t moment;
    void *heap; /* statuses and then handles, if there are more than a few */
    handle_t few_handles[FEW_REQUESTS];
    status_t few_statuses[FEW_REQUESTS];
};

/* Where the call puts its answer. With no `indices` it completes every request, and with no `count` one of them. */
struct outcome {
    const int *flag, *count, *indices;
};

#pragma GCC visibility push(hidden)

void *completion_begin_many(struct completion *completion, const void *requests, void *statuses);
void completion_record(const struct completion *completion, int result, const void *requests, const void *statuses,
                       struct outcome outcome);

#pragma GCC visibility pop

/* Returns the statuses to give to the library. A failed poll must cost next to nothing. */
static inline __attribute__((always_inline)) void *completion_begin(struct completion *completion, int count,
                                                                    const void *requests, void *statuses)
{
    completion->count = requests && count > 0 ? (size_t)count : 0;
    completion->moment = registry_now(&request_registry);
    if (completion->count > FEW_REQUESTS)
        return completion_begin_many(completion, requests, statuses);
    completion->heap = NULL;
    if (completion->count == 1 && is_mpich())
        memcpy(completion->few_handles, requests, sizeof(int));
    else if (completion->count == 1)
        memcpy(completion->few_handles, requests, sizeof(handle_t));
    else if (completion->count)
        memcpy(completion->few_handles, requests, completion->count * abi.handle_size);
    return is_ignored(statuses) ? completion->few_statuses : statuses;
}

static inline void completion_end(const struct completion *completion)
{
    if (completion->heap)
        free(completion->heap);
}

#endif
