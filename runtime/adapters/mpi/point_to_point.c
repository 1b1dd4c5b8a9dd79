/* Sends, receives, waits and polls. */
#include "runtime/adapters/mpi/wrap.h"

static uint64_t bytes_with(int peer, int count, MPI_Datatype type)
{
    return peer == MPI_PROC_NULL ? 0 : bytes_of(count, type);
}

// clang-format off
#define MESSAGE int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm

#define SEND(Name, name)                                                                                               \
    WRAP(CALL, Name, name, (const void *buffer, MESSAGE), (buffer, count, type, peer, tag, comm),                      \
         bytes_with(peer, count, type))                                                                                \
    WRAP(CALL, I##name, i##name, (const void *buffer, MESSAGE, MPI_Request *request),                                  \
         (buffer, count, type, peer, tag, comm, request), bytes_with(peer, count, type))

SEND(Send, send)
SEND(Bsend, bsend)
SEND(Rsend, rsend)
SEND(Ssend, ssend)

WRAP(RECEIVE, Recv, recv, (void *buffer, MESSAGE, MPI_Status *status), (buffer, count, type, peer, tag, comm, status),
     0, bytes_with(peer, count, type))
WRAP(CALL, Irecv, irecv, (void *buffer, MESSAGE, MPI_Request *request), (buffer, count, type, peer, tag, comm, request),
     bytes_with(peer, count, type))
WRAP(RECEIVE, Mrecv, mrecv, (void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
     (buffer, count, type, message, status), 0, bytes_of(count, type))
WRAP(CALL, Imrecv, imrecv, (void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request),
     (buffer, count, type, message, request), bytes_of(count, type))
WRAP(RECEIVE, Sendrecv, sendrecv,
     (const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in, MESSAGE,
      MPI_Status *status),
     (out, out_count, out_type, to, out_tag, in, count, type, peer, tag, comm, status),
     bytes_with(to, out_count, out_type), bytes_with(peer, count, type))
WRAP(RECEIVE, Sendrecv_replace, sendrecv_replace,
     (void *buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag, MPI_Comm comm,
      MPI_Status *status),
     (buffer, count, type, to, out_tag, from, in_tag, comm, status),
     bytes_with(to, count, type), bytes_with(from, count, type))

WRAP(CALL, Start, start, (MPI_Request *request), (request), 0)
WRAP(CALL, Startall, startall, (int count, MPI_Request requests[]), (count, requests), 0)

WRAP(CALL, Wait, wait, (MPI_Request *request, MPI_Status *status), (request, status), 0)
WRAP(CALL, Waitall, waitall, (int count, MPI_Request requests[], MPI_Status *statuses), (count, requests, statuses), 0)
WRAP(CALL, Waitany, waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status),
     (count, requests, index, status), 0)
WRAP(CALL, Waitsome, waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
     (count, requests, done, indices, statuses), 0)
WRAP(CALL, Probe, probe, (int peer, int tag, MPI_Comm comm, MPI_Status *status), (peer, tag, comm, status), 0)
WRAP(CALL, Mprobe, mprobe, (int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
     (peer, tag, comm, message, status), 0)

/* A poll of requests that are all null "succeeds" at once, and programs make millions of those too. */
WRAP(POLL, Test, test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status),
     is_live(request), *flag)
WRAP(POLL, Testall, testall, (int count, MPI_Request requests[], int *flag, MPI_Status statuses[]),
     (count, requests, flag, statuses), true, *flag)
WRAP(POLL, Testany, testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
     (count, requests, index, flag, status), true, *flag && *index != MPI_UNDEFINED)
WRAP(POLL, Testsome, testsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
     (count, requests, done, indices, statuses), true, *done > 0)
WRAP(POLL, Iprobe, iprobe, (int peer, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
     (peer, tag, comm, flag, status), true, *flag)
WRAP(POLL, Improbe, improbe, (int peer, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status),
     (peer, tag, comm, flag, message, status), true, *flag)
// clang-format on
