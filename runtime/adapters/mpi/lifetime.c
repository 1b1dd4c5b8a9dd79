#include "runtime/adapters/mpi/lifetime.h"

#include "runtime/adapters/mpi/operation.h"
#include "runtime/adapters/mpi/poll.h"

bool lifetime_begin_init(struct function *function, const void *caller)
{
    static bool was_called;
    if (was_called)
        return false;
    was_called = true;
    if (!library_connect(caller))
        return false;
    span_begin(function, caller, 0);
    return true;
}

void lifetime_end_init(struct function *function, const void *caller, int result)
{
    if (result == SUCCESS) {
        library_annotate();
        context_set_up();
        operation_set_up();
        poll_set_up();
        span_recording = true;
    }
    span_end(function, caller, 0);
}
