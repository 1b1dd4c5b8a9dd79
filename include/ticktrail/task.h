/* Tasks: spawn and sync. A task is a VP, so it may also lock, sleep and use channels. Both calls return EPERM outside
 * a VP.
 */
#ifndef TICKTRAIL_TASK_H
#define TICKTRAIL_TASK_H

#include <ticktrail/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Tasks that are waited for together. Sync a group before it goes out of scope; it can then be used again. The fields
 * are private. */
typedef struct tt_task_group {
    size_t running_;
    tt_queue_t waiters_;
    void *ended_;
    uint64_t reserved_[3];
} tt_task_group_t;

/* clang-format off */
#define TT_TASK_GROUP_INITIALIZER {0, {NULL, NULL, 0}, NULL, {0, 0, 0}}
/* clang-format on */

#pragma GCC visibility push(default)

/* Runs function(arg) as a task of the group, and ignores its result. The task starts at once on this core; the caller
 * goes on when it ends or waits, or sooner on an idle core. Returns 0, EINVAL, or EAGAIN without a stack for it. */
int tt_task_spawn(tt_task_group_t *group, void *(*function)(void *), void *arg);

/* Waits until every task of the group has ended. Returns 0, or EINVAL. */
int tt_task_sync(tt_task_group_t *group);

#pragma GCC visibility pop

#define tt_task_spawn(...) TT_CALL(tt_task_spawn(__VA_ARGS__))
#define tt_task_sync(...) TT_CALL(tt_task_sync(__VA_ARGS__))

#ifdef __cplusplus
}
#endif

#endif
