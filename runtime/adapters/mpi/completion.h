/* Finds out what a wait or a test has completed. The library overwrites the handles, so they are copied first, and a
 * wildcard needs a status even if the program wants none. */
#ifndef TT_ADAPTERS_MPI_COMPLETION_H
#define TT_ADAPTERS_MPI_COMPLETION_H

#include "runtime/adapters/mpi/request.h"

#include <string.h>

enum { FEW_REQUESTS = 16 };

/* Where the call puts its answer. With no `indices` it completes every request, and with no `count` one of them. */
struct outcome {
    const int *flag, *count, *indices;
};

struct completion {
    size_t count;
    uint64_t moment;
    const void *requests, *statuses;
    struct outcome outcome;
    void *heap; /* statuses and then handles; set only if there are more than a few */
    handle_t few_handles[FEW_REQUESTS];
    status_t few_statuses[FEW_REQUESTS];
};

#pragma GCC visibility push(hidden)

/* Returns the statuses to give to the library. */
void *completion_begin(struct completion *completion, int count, const void *requests, void *statuses,
                       struct outcome outcome);
void completion_record(const struct completion *completion, int result);
void completion_release(const struct completion *completion);

#pragma GCC visibility pop

static inline bool are_few(int count, const void *requests)
{
    return requests && count > 0 && count <= FEW_REQUESTS;
}

/* Without a call, around which a poll would have to save its arguments. */
static inline __attribute__((always_inline)) void copy_handles(char *to, const char *from, size_t bytes)
{
    if (bytes >= 16) {
        memcpy(to, from, 16);
        for (; bytes > 16; bytes -= 16) {
            memcpy(to + bytes - 16, from + bytes - 16, 16);
            atomic_signal_fence(memory_order_seq_cst); /* or the compiler makes a call of the loop */
        }
    } else if (bytes >= 8) {
        memcpy(to + bytes - 8, from + bytes - 8, 8);
        memcpy(to, from, 8);
    } else {
        memcpy(to, from, 4);
    }
}

/* The same if are_few(), and then it needs no release. */
static inline __attribute__((always_inline)) void *completion_begin_few(struct completion *completion, int count,
                                                                        const void *requests, void *statuses,
                                                                        struct outcome outcome)
{
    completion->count = (size_t)count;
    completion->moment = registry_now(&request_registry);
    completion->requests = requests;
    completion->outcome = outcome;
    copy_handles((char *)completion->few_handles, requests, (size_t)count * abi.handle_size);
    statuses = is_ignored(statuses) ? completion->few_statuses : statuses;
    completion->statuses = statuses;
    return statuses;
}

#endif
