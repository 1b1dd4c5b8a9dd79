/* Turns each row of the table into a call's three entry points. It is compiled once for each MPI_LEVEL.
 *
 * MPI_X is what C calls. The Fortran bindings call PMPI_X, so that is wrapped too, and mpi_x_ only notes its caller on
 * the way. Each passes on to the next definition of its own name, so that another PMPI tool keeps working.
 */
#include "runtime/adapters/mpi/completion.h"
#include "runtime/adapters/mpi/lifetime.h"
#include "runtime/adapters/mpi/poll.h"

typedef handle_t MPI_Comm, MPI_Datatype, MPI_Errhandler, MPI_File, MPI_Group, MPI_Info, MPI_Message, MPI_Op,
    MPI_Request, MPI_Session, MPI_Win;
typedef int64_t MPI_Aint, MPI_Count, MPI_Offset;
typedef void MPI_Status;

/* Fortran passes only pointers and lengths, and at most 13 to these calls. Passing on more than came is harmless. */
#define FORTRAN_ENTRY(symbol)                                                                                          \
    EXPORT void symbol(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j,       \
                       void *k, void *l, void *m)                                                                      \
    {                                                                                                                  \
        const void *outer = mpi_thread.fortran_site;                                                                   \
        if (!mpi_thread.is_inside)                                                                                     \
            mpi_thread.fortran_site = CALLER;                                                                          \
        NEXT(symbol)(a, b, c, d, e, f, g, h, i, j, k, l, m);                                                           \
        mpi_thread.fortran_site = outer;                                                                               \
    }

#define C_ENTRY(KIND, symbol, text_, parameters, ...)                                                                  \
    EXPORT int symbol parameters                                                                                       \
    {                                                                                                                  \
        __attribute__((unused)) static struct function function = {.text = (text_)};                                   \
        __attribute__((unused)) const void *const caller = CALLER;                                                     \
        __typeof__(&(symbol)) const next = NEXT(symbol);                                                               \
        KIND(__VA_ARGS__)                                                                                              \
    }

#define TEST_ENTRY(KIND, symbol, text_, parameters, arguments, count, ...)                                             \
    EXPORT int symbol parameters;                                                                                      \
    static __typeof__(&(symbol)) _Atomic next_##symbol;                                                                \
    static __attribute__((noinline)) int slow_##symbol(UNPACK parameters, const void *caller)                          \
    {                                                                                                                  \
        static struct function function = {.text = (text_)};                                                           \
        if (!next_##symbol)                                                                                            \
            next_##symbol = host_require(#symbol, NULL, caller);                                                       \
        __typeof__(&(symbol)) const next = next_##symbol;                                                              \
        KIND(arguments, count, __VA_ARGS__)                                                                            \
    }                                                                                                                  \
    EXPORT int symbol parameters                                                                                       \
    {                                                                                                                  \
        __typeof__(&(symbol)) const next = atomic_load_explicit(&next_##symbol, memory_order_relaxed);                 \
        if (__builtin_expect(!next || !poll_needs_no_time() || !are_few(count, requests), 0))                          \
            return slow_##symbol(UNPACK arguments, CALLER);                                                            \
        KIND##_QUICKLY(arguments, count, __VA_ARGS__)                                                                  \
    }

#define ENTRIES(ENTRY, KIND, Name, ...)                                                                                \
    ENTRY(KIND, MPI_##Name, "MPI_" #Name, __VA_ARGS__) ENTRY(KIND, PMPI_##Name, "MPI_" #Name, __VA_ARGS__)
#define WRAP_C(...) ENTRIES(C_ENTRY, __VA_ARGS__)
#define WRAP_TEST(KIND, Name, name, ...) ENTRIES(TEST_ENTRY, KIND, Name, __VA_ARGS__) FORTRAN_ENTRY(mpi_##name##_)
#define WRAP(KIND, Name, name, ...) WRAP_C(KIND, Name, __VA_ARGS__) FORTRAN_ENTRY(mpi_##name##_)

/* The kinds of row, each the body of a wrapper. `describe` fills `operation`, and `size` is the span's arg. */

#define PASS_ON_UNLESS_WANTED(arguments)                                                                               \
    if (!span_is_wanted())                                                                                             \
        return next arguments;

#define BEGIN(describe, size)                                                                                          \
    struct operation operation = {0};                                                                                  \
    describe;                                                                                                          \
    const uint64_t bytes = (size);                                                                                     \
    span_begin(&function, caller, bytes);

#define END(size)                                                                                                      \
    span_end(&function, caller, size);                                                                                 \
    return result;

#define OWN_STATUS                                                                                                     \
    status_t own_status;                                                                                               \
    if (is_ignored(status))                                                                                            \
        status = &own_status;

#define INIT(arguments)                                                                                                \
    const bool is_recorded = lifetime_begin_init(&function, caller);                                                   \
    const int result = next arguments;                                                                                 \
    if (is_recorded)                                                                                                   \
        lifetime_end_init(&function, caller, result);                                                                  \
    return result;

#define SPAN(arguments, size)                                                                                          \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    const uint64_t bytes = (size);                                                                                     \
    span_begin(&function, caller, bytes);                                                                              \
    const int result = next arguments;                                                                                 \
    END(bytes)

/* `then` follows success. */
#define MAKING(arguments, describe, size, then)                                                                        \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    BEGIN(describe, size)                                                                                              \
    operation_start(&operation, true);                                                                                 \
    const int result = next arguments;                                                                                 \
    if (operation.neighbors)                                                                                           \
        operation_return(&operation, result, NULL);                                                                    \
    if (result == SUCCESS)                                                                                             \
        (then);                                                                                                        \
    END(bytes)
#define BLOCKING(arguments, describe, size) MAKING(arguments, describe, size, (void)0)

/* Also when a callback frees the handle, inside another call: the library will use it again. */
#define FREEING(arguments, kind, handle, describe)                                                                     \
    if (!span_is_wanted()) {                                                                                           \
        if (span_recording)                                                                                            \
            context_forget(kind, handle);                                                                              \
        return next arguments;                                                                                         \
    }                                                                                                                  \
    BEGIN(describe, 0)                                                                                                 \
    operation_start(&operation, true);                                                                                 \
    context_forget(kind, handle);                                                                                      \
    const int result = next arguments;                                                                                 \
    END(0)

/* With `room`, the span's arg has the buffer's size at first, and then the message's. */
#define RECEIVING(arguments, describe, room, has_data)                                                                 \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    OWN_STATUS                                                                                                         \
    BEGIN(describe, operation.sent_bytes + (room))                                                                     \
    operation_start(&operation, true);                                                                                 \
    const int result = next arguments;                                                                                 \
    operation_return(&operation, result, status);                                                                      \
    END((has_data) && result == SUCCESS ? operation.sent_bytes + arrival_of(status).bytes : 0)

#define STARTING_TO_MAKE(arguments, describe, size, then)                                                              \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    BEGIN(describe, size)                                                                                              \
    operation_start(&operation, false);                                                                                \
    const int result = next arguments;                                                                                 \
    if (result == SUCCESS)                                                                                             \
        (then);                                                                                                        \
    request_follow(&operation, result, request);                                                                       \
    END(bytes)
#define STARTING(arguments, describe, size) STARTING_TO_MAKE(arguments, describe, size, (void)0)

/* It cannot wait, so it is no span. */
#define PERSISTENT_MESSAGE(arguments, describe)                                                                        \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    struct operation operation = {0};                                                                                  \
    describe;                                                                                                          \
    mpi_thread.is_inside = true;                                                                                       \
    const int result = next arguments;                                                                                 \
    request_keep_persistent(&operation, result, request);                                                              \
    mpi_thread.is_inside = false;                                                                                      \
    return result;

/* Preparing it is a collective too. */
#define PERSISTENT_COLLECTIVE(arguments, describe, size)                                                               \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    BEGIN(describe, size)                                                                                              \
    if (operation.part)                                                                                                \
        operation_start(&(struct operation){.turn = operation.turn, .part = ALL}, true);                               \
    const int result = next arguments;                                                                                 \
    request_keep_persistent(&operation, result, request);                                                              \
    END(bytes)

#define RESTARTING(arguments, count)                                                                                   \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    span_begin(&function, caller, 0);                                                                                  \
    request_start_all(count, requests);                                                                                \
    const int result = next arguments;                                                                                 \
    END(0)

#define ABANDONING(arguments)                                                                                          \
    if (!span_is_wanted()) {                                                                                           \
        if (span_recording)                                                                                            \
            request_abandon(request_detach(request, false), false);                                                    \
        return next arguments;                                                                                         \
    }                                                                                                                  \
    span_begin(&function, caller, 0);                                                                                  \
    struct request *const detached = request_detach(request, true);                                                    \
    const int result = next arguments;                                                                                 \
    request_abandon(detached, true);                                                                                   \
    END(0)

/* `...` is the outcome. */
#define WAITING(arguments, count, ...)                                                                                 \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    span_begin(&function, caller, 0);                                                                                  \
    struct completion completion;                                                                                      \
    statuses = completion_begin(&completion, count, requests, statuses, (struct outcome){__VA_ARGS__});                \
    const int result = next arguments;                                                                                 \
    completion_record(&completion, result);                                                                            \
    completion_release(&completion);                                                                                   \
    END(0)

/* `record` runs inside the span, if this poll ends it. */
#define POLL_END(succeeded, record)                                                                                    \
    if (__builtin_expect(result != SUCCESS || (succeeded), 0)) {                                                       \
        record;                                                                                                        \
        poll_close_series(true);                                                                                       \
    }                                                                                                                  \
    mpi_thread.is_inside = false;

#define POLL_AND(arguments, succeeded, record)                                                                         \
    const uint64_t began_ns = poll_begin(&function, caller);                                                           \
    const int result = next arguments;                                                                                 \
    poll_returned(began_ns);                                                                                           \
    POLL_END(succeeded, record)

#define POLLING(arguments, can_succeed)                                                                                \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    POLL_AND(arguments, (can_succeed) && *flag, (void)0)                                                               \
    return result;

#define SPINNING(arguments)                                                                                            \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    POLL_AND(arguments, false, (void)0)                                                                                \
    return result;

/* `can_succeed` is asked before the call, and `succeeded` after. */
#define TESTING(arguments, count, can_succeed, succeeded, ...)                                                         \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    const bool could_succeed = (can_succeed);                                                                          \
    struct completion completion;                                                                                      \
    statuses = completion_begin(&completion, count, requests, statuses, (struct outcome){__VA_ARGS__});                \
    POLL_AND(arguments, could_succeed && (succeeded), completion_record(&completion, result))                          \
    completion_release(&completion);                                                                                   \
    return result;

/* Programs test by the million, so the usual test has a path of its own, which calls nothing but the library. */
#define TESTING_QUICKLY(arguments, count, can_succeed, succeeded, ...)                                                 \
    const bool could_succeed = (can_succeed);                                                                          \
    struct completion completion;                                                                                      \
    statuses = completion_begin_few(&completion, count, requests, statuses, (struct outcome){__VA_ARGS__});            \
    poll_begin_untimed();                                                                                              \
    const int result = next arguments;                                                                                 \
    POLL_END(could_succeed && (succeeded), completion_record(&completion, result))                                     \
    return result;

#define MATCHING(arguments)                                                                                            \
    PASS_ON_UNLESS_WANTED(arguments)                                                                                   \
    OWN_STATUS                                                                                                         \
    POLL_AND(arguments, *flag, result == SUCCESS ? operation_match(peer, tag, comm, status) : (void)0)                 \
    return result;

#include "runtime/adapters/mpi/table.h"
