/* Every MPI call that can wait, or that the adapter must know of. A row is
 *
 *     ROW(kind, C name, Fortran name, (parameters), (arguments), what the kind needs...)
 *
 * and wrappers.c has the kinds. A COUNTED row has a twin for large counts, whose name ends in _c, and rows that end in
 * 4 came with MPI 4. The includer defines WRAP, WRAP_C, WRAP_TEST, and MPI_LEVEL to choose among them.
 *
 * The levels go into separate libraries because a program may look whether a call exists, and one that only
 * the adapter defined would mislead them.
 */
// clang-format off
#define SKIP(...)
#define UNPACK(...) __VA_ARGS__

#if MPI_LEVEL == 0 /* MPI 3.1 */
#define ROW WRAP
#define TEST_ROW WRAP_TEST
#define COUNTED WRAP
#define ROW4 SKIP
#define COUNTED4 SKIP
#elif MPI_LEVEL == 1 /* what MPI 4 adds, but for large counts */
#define ROW SKIP
#define TEST_ROW SKIP
#define COUNTED SKIP
#define ROW4 WRAP
#define COUNTED4 WRAP
#else
#define ROW SKIP
#define TEST_ROW SKIP
#define COUNTED(KIND, Name, name, ...) WRAP_C(KIND, Name##_c, __VA_ARGS__)
#define ROW4 SKIP
#define COUNTED4 COUNTED
#endif

#if MPI_LEVEL < 2
#define COUNT int
#define DISPLACEMENT int
#else
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#endif

#define NOTHING (void)0
#define ON(kind, handle) operation_collective(&operation, kind, handle)
#define ON_COMM ON(COMMUNICATOR, comm)

ROW(INIT, Init, init, (int *argc, char ***argv), (argc, argv))
ROW(INIT, Init_thread, init_thread, (int *argc, char ***argv, int required, int *provided),
    (argc, argv, required, provided))
ROW(BLOCKING, Finalize, finalize, (void), (), (poll_close_all_series(), ON(COMMUNICATOR, abi.world)), 0)
ROW4(SPAN, Session_init, session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session *session),
     (info, handler, session), 0)
ROW4(SPAN, Session_finalize, session_finalize, (MPI_Session *session), (session), 0)

/* Messages */

#define MESSAGE COUNT count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define MESSAGE_ count, type, peer, tag, comm
#define SENDS operation_send(&operation, MESSAGE_)
#define RECEIVES operation_receive(&operation, peer, tag, comm)
#define ROOM bytes_with(peer, count, type)

#define SEND(Name, name)                                                                                               \
    COUNTED(BLOCKING, Name, name, (const void *buffer, MESSAGE), (buffer, MESSAGE_), SENDS, operation.sent_bytes)      \
    COUNTED(STARTING, I##name, i##name, (const void *buffer, MESSAGE, MPI_Request *request),                           \
            (buffer, MESSAGE_, request), SENDS, operation.sent_bytes)                                                  \
    COUNTED(PERSISTENT_MESSAGE, Name##_init, name##_init, (const void *buffer, MESSAGE, MPI_Request *request),         \
            (buffer, MESSAGE_, request), SENDS)

SEND(Send, send)
SEND(Bsend, bsend)
SEND(Rsend, rsend)
SEND(Ssend, ssend)
COUNTED(SPAN, Buffer_detach, buffer_detach, (void *buffer, COUNT *size), (buffer, size), 0)

COUNTED(RECEIVING, Recv, recv, (void *buffer, MESSAGE, MPI_Status *status), (buffer, MESSAGE_, status),
        RECEIVES, ROOM, true)
COUNTED(STARTING, Irecv, irecv, (void *buffer, MESSAGE, MPI_Request *request), (buffer, MESSAGE_, request),
        RECEIVES, ROOM)
COUNTED(PERSISTENT_MESSAGE, Recv_init, recv_init, (void *buffer, MESSAGE, MPI_Request *request),
        (buffer, MESSAGE_, request), RECEIVES)

#define EXCHANGE(Name, name, parameters, arguments, sends)                                                             \
    COUNTED(RECEIVING, Name, name, (UNPACK parameters, MPI_Status *status), (UNPACK arguments, status),                \
            (sends, RECEIVES), ROOM, true)                                                                             \
    COUNTED4(STARTING, I##name, i##name, (UNPACK parameters, MPI_Request *request), (UNPACK arguments, request),       \
             (sends, RECEIVES, operation.is_exchange = true), operation.sent_bytes + ROOM)

EXCHANGE(Sendrecv, sendrecv,
         (const void *out, COUNT out_count, MPI_Datatype out_type, int to, int out_tag, void *in, MESSAGE),
         (out, out_count, out_type, to, out_tag, in, MESSAGE_),
         operation_send(&operation, out_count, out_type, to, out_tag, comm))
EXCHANGE(Sendrecv_replace, sendrecv_replace,
         (void *buffer, COUNT count, MPI_Datatype type, int to, int out_tag, int peer, int tag, MPI_Comm comm),
         (buffer, count, type, to, out_tag, peer, tag, comm),
         operation_send(&operation, count, type, to, out_tag, comm))

ROW(RECEIVING, Probe, probe, (int peer, int tag, MPI_Comm comm, MPI_Status *status), (peer, tag, comm, status),
    operation_probe(&operation, peer, tag, comm), 0, false)
ROW(POLLING, Iprobe, iprobe, (int peer, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
    (peer, tag, comm, flag, status), true)
ROW(RECEIVING, Mprobe, mprobe, (int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
    (peer, tag, comm, message, status), RECEIVES, 0, false)
ROW(MATCHING, Improbe, improbe, (int peer, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status),
    (peer, tag, comm, flag, message, status))
COUNTED(RECEIVING, Mrecv, mrecv,
        (void *buffer, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
        (buffer, count, type, message, status), NOTHING, bytes_of(count, type), true)
COUNTED(SPAN, Imrecv, imrecv,
        (void *buffer, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Request *request),
        (buffer, count, type, message, request), bytes_of(count, type))

/* Requests */

ROW(RESTARTING, Start, start, (MPI_Request *requests), (requests), 1)
ROW(RESTARTING, Startall, startall, (int count, MPI_Request *requests), (count, requests), count)
ROW(ABANDONING, Request_free, request_free, (MPI_Request *request), (request))

ROW(WAITING, Wait, wait, (MPI_Request *requests, MPI_Status *statuses), (requests, statuses), 1, NULL, NULL, NULL)
ROW(WAITING, Waitall, waitall, (int count, MPI_Request *requests, MPI_Status *statuses), (count, requests, statuses),
    count, NULL, NULL, NULL)
ROW(WAITING, Waitany, waitany, (int count, MPI_Request *requests, int *index, MPI_Status *statuses),
    (count, requests, index, statuses), count, NULL, NULL, index)
ROW(WAITING, Waitsome, waitsome, (int count, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses),
    (count, requests, done, indices, statuses), count, NULL, done, indices)

/* A poll of requests that are all null "succeeds" at once, and programs make millions of those too. */
TEST_ROW(TESTING, Test, test, (MPI_Request *requests, int *flag, MPI_Status *statuses), (requests, flag, statuses),
         1, is_live(requests), *flag, flag, NULL, NULL)
TEST_ROW(TESTING, Testall, testall, (int count, MPI_Request *requests, int *flag, MPI_Status *statuses),
         (count, requests, flag, statuses), count, true, *flag, flag, NULL, NULL)
TEST_ROW(TESTING, Testany, testany, (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *statuses),
         (count, requests, index, flag, statuses), count, true, *flag && *index != UNDEFINED, flag, NULL, index)
TEST_ROW(TESTING, Testsome, testsome, (int count, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses),
         (count, requests, done, indices, statuses), count, true, *done > 0, NULL, done, indices)
ROW(POLLING, Request_get_status, request_get_status, (MPI_Request request, int *flag, MPI_Status *status),
    (request, flag, status), handle_of(request) != abi.no_request)
ROW4(POLLING, Parrived, parrived, (MPI_Request request, int partition, int *flag), (request, partition, flag), true)

/* Collectives. The size is this rank's own share of the data. */

#define FORMS(ROW_, ROW4_, Name, name, parameters, arguments, describe, size)                                          \
    ROW_(BLOCKING, Name, name, parameters, arguments, describe, size)                                                  \
    ROW_(STARTING, I##name, i##name, (UNPACK parameters, MPI_Request *request), (UNPACK arguments, request),           \
         describe, size)                                                                                               \
    ROW4_(PERSISTENT_COLLECTIVE, Name##_init, name##_init, (UNPACK parameters, MPI_Info info, MPI_Request *request),   \
          (UNPACK arguments, info, request), describe, size)
#define COLLECTIVE(...) FORMS(COUNTED, COUNTED4, __VA_ARGS__)

#define FROM_ROOT operation_rooted(&operation, comm, root, ROOT, LEAF)
#define TO_ROOT operation_rooted(&operation, comm, root, ALL, GIVER)

#define OUT const void *out, COUNT out_count, MPI_Datatype out_type
#define OUT_ out, out_count, out_type
#define IN void *in, COUNT in_count, MPI_Datatype in_type
#define IN_ in, in_count, in_type
#define OUT_V const void *out, const COUNT *out_counts, const DISPLACEMENT *out_offsets, MPI_Datatype out_type
#define OUT_V_ out, out_counts, out_offsets, out_type
#define IN_V void *in, const COUNT *in_counts, const DISPLACEMENT *in_offsets, MPI_Datatype in_type
#define IN_V_ in, in_counts, in_offsets, in_type
#define BOTH_W(Offset)                                                                                                 \
    const void *out, const COUNT *out_counts, const Offset *out_offsets, const MPI_Datatype *out_types, void *in,      \
    const COUNT *in_counts, const Offset *in_offsets, const MPI_Datatype *in_types
#define BOTH_W_ out, out_counts, out_offsets, out_types, in, in_counts, in_offsets, in_types

#define OUT_BYTES bytes_of(out_count, out_type)
#define IN_BYTES bytes_of(in_count, in_type)
#define OUT_SAME SAME(out_count, out_type)
#define IN_SAME SAME(in_count, in_type)
#define OUT_VARIED VARIED(out_counts, out_type)
#define IN_VARIED VARIED(in_counts, in_type)
#define OUT_MIXED MIXED(out_counts, out_types)
#define IN_MIXED MIXED(in_counts, in_types)

#define REDUCTION(Name, name)                                                                                          \
    COLLECTIVE(Name, name, (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),      \
               (out, in, count, type, op, comm), ON_COMM, bytes_of(count, type))

FORMS(ROW, ROW4, Barrier, barrier, (MPI_Comm comm), (comm), ON_COMM, 0)
COLLECTIVE(Bcast, bcast, (void *buffer, COUNT count, MPI_Datatype type, int root, MPI_Comm comm),
           (buffer, count, type, root, comm), FROM_ROOT, bytes_with(root, count, type))
REDUCTION(Allreduce, allreduce)
REDUCTION(Scan, scan)
REDUCTION(Exscan, exscan)
REDUCTION(Reduce_scatter_block, reduce_scatter_block)
COLLECTIVE(Reduce, reduce,
           (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm),
           (out, in, count, type, op, root, comm), TO_ROOT, bytes_with(root, count, type))
COLLECTIVE(Reduce_scatter, reduce_scatter,
           (const void *out, void *in, const COUNT *counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
           (out, in, counts, type, op, comm), ON_COMM, bytes_of_own(VARIED(counts, type), comm))
COLLECTIVE(Gather, gather, (OUT, IN, int root, MPI_Comm comm), (OUT_, IN_, root, comm), TO_ROOT,
           !has_share(root) ? 0 : is_in_place(out) ? IN_BYTES : OUT_BYTES)
COLLECTIVE(Gatherv, gatherv, (OUT, IN_V, int root, MPI_Comm comm), (OUT_, IN_V_, root, comm), TO_ROOT,
           !has_share(root) ? 0 : is_in_place(out) ? bytes_of_own(IN_VARIED, comm) : OUT_BYTES)
COLLECTIVE(Scatter, scatter, (OUT, IN, int root, MPI_Comm comm), (OUT_, IN_, root, comm), FROM_ROOT,
           !has_share(root) ? 0 : is_in_place(in) ? OUT_BYTES : IN_BYTES)
COLLECTIVE(Scatterv, scatterv, (OUT_V, IN, int root, MPI_Comm comm), (OUT_V_, IN_, root, comm), FROM_ROOT,
           !has_share(root) ? 0 : is_in_place(in) ? bytes_of_own(OUT_VARIED, comm) : IN_BYTES)
COLLECTIVE(Allgather, allgather, (OUT, IN, MPI_Comm comm), (OUT_, IN_, comm), ON_COMM,
           is_in_place(out) ? IN_BYTES : OUT_BYTES)
COLLECTIVE(Allgatherv, allgatherv, (OUT, IN_V, MPI_Comm comm), (OUT_, IN_V_, comm), ON_COMM,
           is_in_place(out) ? bytes_of_own(IN_VARIED, comm) : OUT_BYTES)
COLLECTIVE(Alltoall, alltoall, (OUT, IN, MPI_Comm comm), (OUT_, IN_, comm), ON_COMM,
           bytes_to_peers(is_in_place(out) ? IN_SAME : OUT_SAME, comm))
COLLECTIVE(Alltoallv, alltoallv, (OUT_V, IN_V, MPI_Comm comm), (OUT_V_, IN_V_, comm), ON_COMM,
           bytes_to_peers(is_in_place(out) ? IN_VARIED : OUT_VARIED, comm))
COLLECTIVE(Alltoallw, alltoallw, (BOTH_W(DISPLACEMENT), MPI_Comm comm), (BOTH_W_, comm), ON_COMM,
           bytes_to_peers(is_in_place(out) ? IN_MIXED : OUT_MIXED, comm))

#define NEIGHBOR(name, parameters, arguments, out_shares, in_shares, size)                                             \
    COLLECTIVE(Neighbor_##name, neighbor_##name, (UNPACK parameters, MPI_Comm comm), (UNPACK arguments, comm),         \
               operation_neighbors(&operation, comm, out_shares, in_shares), size)

NEIGHBOR(allgather, (OUT, IN), (OUT_, IN_), OUT_SAME, IN_SAME, OUT_BYTES)
NEIGHBOR(allgatherv, (OUT, IN_V), (OUT_, IN_V_), OUT_SAME, IN_VARIED, OUT_BYTES)
NEIGHBOR(alltoall, (OUT, IN), (OUT_, IN_), OUT_SAME, IN_SAME, operation.sent_bytes)
NEIGHBOR(alltoallv, (OUT_V, IN_V), (OUT_V_, IN_V_), OUT_VARIED, IN_VARIED, operation.sent_bytes)
NEIGHBOR(alltoallw, (BOTH_W(MPI_Aint)), (BOTH_W_), OUT_MIXED, IN_MIXED, operation.sent_bytes)

/* Communicators */

#define COPIES context_add_copy(&operation.turn, comm, made)
#define DERIVES context_add_communicator(&operation.turn, made)
#define DERIVE(Name, name, parameters, arguments)                                                                      \
    ROW(MAKING, Name, name, (MPI_Comm comm, UNPACK parameters, MPI_Comm *made), (comm, UNPACK arguments, made),        \
        ON_COMM, 0, DERIVES)

ROW(MAKING, Comm_dup, comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made), ON_COMM, 0, COPIES)
ROW(MAKING, Comm_dup_with_info, comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made), (comm, info, made),
    ON_COMM, 0, COPIES)
ROW(STARTING_TO_MAKE, Comm_idup, comm_idup, (MPI_Comm comm, MPI_Comm *made, MPI_Request *request),
    (comm, made, request), ON_COMM, 0, COPIES)
ROW4(STARTING_TO_MAKE, Comm_idup_with_info, comm_idup_with_info,
     (MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *request), (comm, info, made, request),
     ON_COMM, 0, COPIES)
DERIVE(Comm_create, comm_create, (MPI_Group group), (group))
DERIVE(Comm_split, comm_split, (int color, int key), (color, key))
DERIVE(Comm_split_type, comm_split_type, (int kind, int key, MPI_Info info), (kind, key, info))
DERIVE(Intercomm_merge, intercomm_merge, (int is_high), (is_high))
DERIVE(Cart_create, cart_create, (int rank, const int *sizes, const int *periods, int reorder),
       (rank, sizes, periods, reorder))
DERIVE(Cart_sub, cart_sub, (const int *kept), (kept))
DERIVE(Graph_create, graph_create, (int count, const int *ends, const int *edges, int reorder),
       (count, ends, edges, reorder))
DERIVE(Dist_graph_create, dist_graph_create,
       (int count, const int *sources, const int *degrees, const int *targets, const int *weights, MPI_Info info,
        int reorder),
       (count, sources, degrees, targets, weights, info, reorder))
DERIVE(Dist_graph_create_adjacent, dist_graph_create_adjacent,
       (int in, const int *sources, const int *in_weights, int out, const int *targets, const int *out_weights,
        MPI_Info info, int reorder),
       (in, sources, in_weights, out, targets, out_weights, info, reorder))
ROW(MAKING, Comm_create_group, comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made),
    (comm, group, tag, made), operation_among_group(&operation, comm, group, tag), 0, DERIVES)
ROW(MAKING, Intercomm_create, intercomm_create,
    (MPI_Comm comm, int leader, MPI_Comm bridge, int other, int tag, MPI_Comm *made),
    (comm, leader, bridge, other, tag, made), ON_COMM, 0, context_add_bridge(made))
ROW4(SPAN, Comm_create_from_group, comm_create_from_group,
     (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *made),
     (group, tag, info, handler, made), 0)
ROW4(SPAN, Intercomm_create_from_groups, intercomm_create_from_groups,
     (MPI_Group group, int leader, MPI_Group others, int other, const char *tag, MPI_Info info, MPI_Errhandler handler,
      MPI_Comm *made),
     (group, leader, others, other, tag, info, handler, made), 0)
ROW(SPAN, Comm_set_info, comm_set_info, (MPI_Comm comm, MPI_Info info), (comm, info), 0)

/* Ranks free communicators in any order, since in practice that waits for nobody. So it takes no turn. */
ROW(FREEING, Comm_free, comm_free, (MPI_Comm *comm), (comm), COMMUNICATOR, comm, NOTHING)
ROW(FREEING, Comm_disconnect, comm_disconnect, (MPI_Comm *comm), (comm), COMMUNICATOR, comm, NOTHING)

/* Other jobs */

#define MEETING int root, MPI_Comm comm, MPI_Comm *made
#define MEETING_ root, comm, made

ROW(SPAN, Comm_spawn, comm_spawn, (const char *command, char **words, int count, MPI_Info info, MEETING, int *errors),
    (command, words, count, info, MEETING_, errors), 0)
ROW(SPAN, Comm_spawn_multiple, comm_spawn_multiple,
    (int count, char **commands, char ***words, const int *counts, const MPI_Info *infos, MEETING, int *errors),
    (count, commands, words, counts, infos, MEETING_, errors), 0)
ROW(SPAN, Comm_accept, comm_accept, (const char *port, MPI_Info info, MEETING), (port, info, MEETING_), 0)
ROW(SPAN, Comm_connect, comm_connect, (const char *port, MPI_Info info, MEETING), (port, info, MEETING_), 0)
ROW(SPAN, Comm_join, comm_join, (int descriptor, MPI_Comm *made), (descriptor, made), 0)
ROW(SPAN, Lookup_name, lookup_name, (const char *service, MPI_Info info, char *port), (service, info, port), 0)
ROW(SPAN, Publish_name, publish_name, (const char *service, MPI_Info info, const char *port), (service, info, port), 0)
ROW(SPAN, Unpublish_name, unpublish_name, (const char *service, MPI_Info info, const char *port),
    (service, info, port), 0)

/* Windows */

#define OPENS_WINDOW ON_COMM, 0, context_add_object(WINDOW, &operation.turn, made)
#define ALLOCATE(Name, name)                                                                                           \
    COUNTED(MAKING, Name, name,                                                                                        \
            (MPI_Aint size, DISPLACEMENT step, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *made),               \
            (size, step, info, comm, base, made), OPENS_WINDOW)

ALLOCATE(Win_allocate, win_allocate)
ALLOCATE(Win_allocate_shared, win_allocate_shared)
COUNTED(MAKING, Win_create, win_create,
        (void *base, MPI_Aint size, DISPLACEMENT step, MPI_Info info, MPI_Comm comm, MPI_Win *made),
        (base, size, step, info, comm, made), OPENS_WINDOW)
ROW(MAKING, Win_create_dynamic, win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *made), (info, comm, made),
    OPENS_WINDOW)
ROW(FREEING, Win_free, win_free, (MPI_Win *window), (window), WINDOW, window,
    ON(WINDOW, context_handle_at(WINDOW, window)))
ROW(BLOCKING, Win_fence, win_fence, (int hints, MPI_Win window), (hints, window), ON(WINDOW, window), 0)
ROW(SPAN, Win_set_info, win_set_info, (MPI_Win window, MPI_Info info), (window, info), 0)
ROW(SPAN, Win_attach, win_attach, (MPI_Win window, void *base, MPI_Aint size), (window, base, size), 0)
ROW(SPAN, Win_detach, win_detach, (MPI_Win window, const void *base), (window, base), 0)
ROW(SPAN, Win_post, win_post, (MPI_Group group, int hints, MPI_Win window), (group, hints, window), 0)
ROW(SPAN, Win_start, win_start, (MPI_Group group, int hints, MPI_Win window), (group, hints, window), 0)
ROW(SPAN, Win_complete, win_complete, (MPI_Win window), (window), 0)
ROW(SPAN, Win_wait, win_wait, (MPI_Win window), (window), 0)
ROW(POLLING, Win_test, win_test, (MPI_Win window, int *flag), (window, flag), true)
ROW(SPAN, Win_lock, win_lock, (int kind, int rank, int hints, MPI_Win window), (kind, rank, hints, window), 0)
ROW(SPAN, Win_lock_all, win_lock_all, (int hints, MPI_Win window), (hints, window), 0)
ROW(SPAN, Win_unlock, win_unlock, (int rank, MPI_Win window), (rank, window), 0)
ROW(SPAN, Win_unlock_all, win_unlock_all, (MPI_Win window), (window), 0)
ROW(SPAN, Win_flush, win_flush, (int rank, MPI_Win window), (rank, window), 0)
ROW(SPAN, Win_flush_all, win_flush_all, (MPI_Win window), (window), 0)
ROW(SPAN, Win_flush_local, win_flush_local, (int rank, MPI_Win window), (rank, window), 0)
ROW(SPAN, Win_flush_local_all, win_flush_local_all, (MPI_Win window), (window), 0)

/* Programs spin on this, around a flag in shared memory. */
ROW(SPINNING, Win_sync, win_sync, (MPI_Win window), (window))

/* A library may put off taking a lock, or meeting the target, until the first transfer. */
#define TARGET int peer, MPI_Aint at, COUNT count, MPI_Datatype type
#define TARGET_ peer, at, count, type
#define TRANSFER(Name, name, parameters, arguments)                                                                    \
    COUNTED(SPAN, Name, name, (UNPACK parameters, MPI_Win window), (UNPACK arguments, window), ROOM)                   \
    COUNTED(SPAN, R##name, r##name, (UNPACK parameters, MPI_Win window, MPI_Request *request),                         \
            (UNPACK arguments, window, request), ROOM)

TRANSFER(Put, put, (OUT, TARGET), (OUT_, TARGET_))
TRANSFER(Get, get, (IN, TARGET), (IN_, TARGET_))
TRANSFER(Accumulate, accumulate, (OUT, TARGET, MPI_Op op), (OUT_, TARGET_, op))
TRANSFER(Get_accumulate, get_accumulate, (OUT, IN, TARGET, MPI_Op op), (OUT_, IN_, TARGET_, op))
ROW(SPAN, Fetch_and_op, fetch_and_op,
    (const void *out, void *in, MPI_Datatype type, int peer, MPI_Aint at, MPI_Op op, MPI_Win window),
    (out, in, type, peer, at, op, window), bytes_with(peer, 1, type))
ROW(SPAN, Compare_and_swap, compare_and_swap,
    (const void *out, const void *expected, void *in, MPI_Datatype type, int peer, MPI_Aint at, MPI_Win window),
    (out, expected, in, type, peer, at, window), bytes_with(peer, 1, type))

/* Files */

#define ON_FILE ON(OPEN_FILE, file)
#define FILE_TOGETHER(name, parameters, arguments)                                                                     \
    ROW(BLOCKING, File_##name, file_##name, (MPI_File file, UNPACK parameters), (file, UNPACK arguments), ON_FILE, 0)
#define FILE_ALONE(name, parameters, arguments)                                                                        \
    ROW(SPAN, File_##name, file_##name, (MPI_File file, UNPACK parameters), (file, UNPACK arguments), 0)

ROW(MAKING, File_open, file_open, (MPI_Comm comm, const char *path, int mode, MPI_Info info, MPI_File *made),
    (comm, path, mode, info, made), ON_COMM, 0, context_add_object(OPEN_FILE, &operation.turn, made))
ROW(FREEING, File_close, file_close, (MPI_File *file), (file), OPEN_FILE, file,
    ON(OPEN_FILE, context_handle_at(OPEN_FILE, file)))
ROW(SPAN, File_delete, file_delete, (const char *path, MPI_Info info), (path, info), 0)
ROW(BLOCKING, File_sync, file_sync, (MPI_File file), (file), ON_FILE, 0)
FILE_TOGETHER(set_size, (MPI_Offset size), (size))
FILE_TOGETHER(preallocate, (MPI_Offset size), (size))
FILE_TOGETHER(set_info, (MPI_Info info), (info))
FILE_TOGETHER(set_atomicity, (int is_atomic), (is_atomic))
FILE_TOGETHER(set_view, (MPI_Offset at, MPI_Datatype unit, MPI_Datatype layout, const char *form, MPI_Info info),
              (at, unit, layout, form, info))
FILE_TOGETHER(seek_shared, (MPI_Offset at, int whence), (at, whence))
FILE_ALONE(seek, (MPI_Offset at, int whence), (at, whence))
FILE_ALONE(get_size, (MPI_Offset *size), (size))
FILE_ALONE(get_position_shared, (MPI_Offset *at), (at))

#define DATA(Buffer) Buffer buffer, COUNT count, MPI_Datatype type
#define DATA_ buffer, count, type
#define FILE_ACCESS(name, parameters, arguments)                                                                       \
    COUNTED(SPAN, File_##name, file_##name, (UNPACK parameters, MPI_Status *status), (UNPACK arguments, status),       \
            bytes_of(count, type))                                                                                     \
    COUNTED(SPAN, File_i##name, file_i##name, (UNPACK parameters, MPI_Request *request), (UNPACK arguments, request),  \
            bytes_of(count, type))
#define FILE_SPLIT_ACCESS(name, Buffer, parameters, arguments)                                                         \
    COUNTED(BLOCKING, File_##name, file_##name, (UNPACK parameters, MPI_Status *status), (UNPACK arguments, status),   \
            ON_FILE, bytes_of(count, type))                                                                            \
    COUNTED(BLOCKING, File_##name##_begin, file_##name##_begin, parameters, arguments, ON_FILE, bytes_of(count, type)) \
    FILE_ALONE(name##_end, (Buffer buffer, MPI_Status *status), (buffer, status))
#define FILE_ACCESSES(name, Buffer, parameters, arguments)                                                             \
    FILE_ACCESS(name, parameters, arguments)                                                                           \
    FILE_SPLIT_ACCESS(name##_all, Buffer, parameters, arguments)                                                       \
    COUNTED(STARTING, File_i##name##_all, file_i##name##_all, (UNPACK parameters, MPI_Request *request),               \
            (UNPACK arguments, request), ON_FILE, bytes_of(count, type))
#define FILE_DIRECTION(name, Buffer)                                                                                   \
    FILE_ACCESSES(name, Buffer, (MPI_File file, DATA(Buffer)), (file, DATA_))                                          \
    FILE_ACCESSES(name##_at, Buffer, (MPI_File file, MPI_Offset at, DATA(Buffer)), (file, at, DATA_))                  \
    FILE_ACCESS(name##_shared, (MPI_File file, DATA(Buffer)), (file, DATA_))                                           \
    FILE_SPLIT_ACCESS(name##_ordered, Buffer, (MPI_File file, DATA(Buffer)), (file, DATA_))

FILE_DIRECTION(read, void *)
FILE_DIRECTION(write, const void *)
// clang-format on
