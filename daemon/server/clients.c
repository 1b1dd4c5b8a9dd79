#include "daemon/server/clients.h"

#include "base/alloc.h"
#include "daemon/io/log.h"
#include "daemon/server/admission.h"
#include "daemon/server/orders.h"
#include "daemon/server/requests.h"
#include "shm/handshake.h"
#include "shm/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define OUT_OF_DESCRIPTORS "the collector is at its limit on open files (ulimit -n)"
#define NO_ROOM (-2) /* for a descriptor that was sent */
#define MOST_REQUEST_BYTES 16384
#define PATIENCE_NS (10 * TT_NS_PER_S)
#define READER_CHECK_NS TT_NS_PER_S
#define SPARE_CONNECTIONS 64 /* beyond runs and readers */
#define READER_SOCKET_BYTES (4 << 20)

typedef enum { NEWCOMER, PROGRAM, READER, WAITING, ANSWERED, GONE } role_t;

/* Inherited: from a predecessor. Relayed: from a program, which could pass off any socket as its own. */
typedef enum { ACCEPTED, INHERITED, RELAYED } arrival_t;

typedef struct client {
    server_t *server;
    struct client *next;
    int fd;
    peer_t peer;
    role_t role;
    arrival_t arrival;
    io_op_t readable;
    outbox_t outbox;
    uint64_t deadline_ns;
    uint64_t inode;          /* of a program's segment */
    reader_t *reader;        /* a reader's */
    snapshot_order_t *order; /* what one that is waiting waits for */
    char *request;           /* a newcomer's, so far */
    size_t request_length;
} client_t;

static void add(server_t *server, int fd, arrival_t arrival);

static void refuse_program(client_t *client, const char *reason)
{
    server_t *const server = client->server;
    server->status.refusals++;
    if (tt_host_ns() >= server->clients.next_refusal_ns) {
        log_warning("refused pid %d of user %u: %s", (int)client->peer.pid, client->peer.uid, reason);
        server->clients.next_refusal_ns = tt_host_ns() + TT_NS_PER_S / 10;
    }
    outbox_put_line(&client->outbox, reason);
    client->role = ANSWERED;
}

static run_t *run_of_pid(const server_t *server, pid_t pid)
{
    run_t *run = server->runs.first;
    while (run && run->peer.pid != pid)
        run = run->next;
    return run;
}

/* One that has closed its descriptors calls again without a segment, to wake us. Its user may have changed since. */
static void rejoin(client_t *client)
{
    server_t *const server = client->server;
    run_t *const run = run_of_pid(server, client->peer.pid);
    client->role = run ? PROGRAM : GONE;
    if (run) {
        client->inode = run->source.inode;
        run_wake(run);
        return;
    }
    if (!journal_has_admitted(&server->job.journal, client->peer.pid))
        job_count_untraced(server, &client->peer, 0, "it closed the descriptor of its rings before a collector had it");
    if (!server->options.is_private && tt_host_ns() >= server->clients.next_stray_ns) {
        log_warning("cannot collect from pid %d: it has closed its segment's descriptor", (int)client->peer.pid);
        server->clients.next_stray_ns = tt_host_ns() + 600 * TT_NS_PER_S;
    }
}

/* Takes the descriptor. */
static void greet(client_t *client, const tt_hello_t *hello, int segment)
{
    char mismatch[160];
    snprintf(mismatch, sizeof mismatch,
             "its segment has version %u, and ticktraild %s reads up to %u: upgrade ticktraild", hello->version,
             TT_VERSION, TT_SEGMENT_VERSION);
    server_t *const server = client->server;
    if (segment == -1 && hello->version == TT_HELLO_WITHOUT_RINGS) {
        job_count_untraced(server, &client->peer, 0, "it could not make its rings");
        client->role = GONE;
        return;
    }
    if (segment == -1) {
        rejoin(client);
        return;
    }
    const char *problem = server->options.is_private ? job_check_member(server, &client->peer, segment) : NULL;
    if (problem) {
        close(segment);
        refuse_program(client, problem);
        return;
    }
    const uint64_t id = server->options.is_private ? source_peek(segment).identity.id : 0;
    problem = segment == NO_ROOM ? OUT_OF_DESCRIPTORS : hello->oldest > TT_SEGMENT_VERSION ? mismatch : NULL;
    if (problem)
        close(segment);
    else
        problem = admit(server, segment, &client->peer, client->fd, &client->inode);
    client->role = PROGRAM;
    if (problem) {
        job_count_untraced(server, &client->peer, id, problem);
        refuse_program(client, problem);
    }
}

/* Like recv. *fd gets the first descriptor that came with the bytes, or -1, or NO_ROOM. */
static ssize_t receive(int from, char *bytes, size_t size, int *fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const ssize_t length = recvmsg(from, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *const rights = length >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    *fd = length > 0 && message.msg_flags & MSG_CTRUNC ? NO_ROOM : -1;
    for (size_t at = 0; rights && rights->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < rights->cmsg_len;
         at += sizeof *fd) {
        int received;
        memcpy(&received, CMSG_DATA(rights) + at, sizeof received);
        if (at)
            close(received);
        else
            *fd = received;
    }
    return length;
}

static void answer(client_t *client)
{
    if (client->server->options.is_private && !peer_is_owner(&client->peer)) {
        request_refuse(&client->outbox, "this collector is private");
        client->role = ANSWERED;
        return;
    }
    client->request[strcspn(client->request, "\n")] = '\0';
    const answer_t given = request_answer(client->server, client->request, &client->peer, &client->outbox);
    client->reader = given.reader;
    client->order = given.order;
    client->role = client->reader ? READER : client->order ? WAITING : ANSWERED;
    if (client->reader)
        setsockopt(client->fd, SOL_SOCKET, SO_SNDBUF, &(int){READER_SOCKET_BYTES}, sizeof(int));
}

/* A forked child that cannot reach our path sends one end of a socket pair along its parent's connection. */
static void take_relayed(server_t *server, int fd)
{
    int domain = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) == 0 && domain == AF_UNIX &&
        fcntl(fd, F_SETFL, 0) == 0)
        add(server, fd, RELAYED);
    else if (fd >= 0)
        close(fd);
}

static void hear_newcomer(client_t *client)
{
    if (!client->request)
        client->request = xcalloc(1, MOST_REQUEST_BYTES + 1);
    int segment = -1;
    const ssize_t length = receive(client->fd, client->request + client->request_length,
                                   MOST_REQUEST_BYTES - client->request_length, &segment);
    if (length < 0 && errno == EAGAIN)
        return;
    client->request_length += length > 0 ? (size_t)length : 0;
    tt_hello_t hello;
    memcpy(&hello, client->request, sizeof hello);
    if (client->request_length >= sizeof hello && hello.magic == TT_SEGMENT_MAGIC) {
        greet(client, &hello, segment);
        return;
    }
    if (client->arrival == INHERITED && *client->request == 'w') { /* a predecessor has had its hello */
        const run_t *const run = run_of_pid(client->server, client->peer.pid);
        client->role = PROGRAM;
        client->inode = run ? run->source.inode : 0;
        take_relayed(client->server, segment);
        return;
    }
    if (segment >= 0)
        close(segment);
    const char opening = client->request[strspn(client->request, " \t")];
    if (length < 0 || client->request_length == 0 || client->arrival == RELAYED) {
        client->role = GONE;
    } else if (length == 0 || opening != '{' || memchr(client->request, '\n', client->request_length)) {
        answer(client);
    } else if (client->request_length == MOST_REQUEST_BYTES) {
        request_refuse(&client->outbox, "a request may have at most %d bytes", MOST_REQUEST_BYTES);
        client->role = ANSWERED;
    }
}

/* Returns whether more can come. */
static bool hear_regular(client_t *client)
{
    char bytes[512];
    int relayed = -1;
    const ssize_t length = receive(client->fd, bytes, sizeof bytes, &relayed);
    const bool is_open = length > 0 || (length < 0 && errno == EAGAIN);
    if (relayed >= 0 && client->role != PROGRAM)
        close(relayed);
    else if (relayed == NO_ROOM)
        job_count_untraced(client->server, &client->peer, tt_host_ns(), OUT_OF_DESCRIPTORS);
    else if (relayed >= 0)
        take_relayed(client->server, relayed);
    run_t *const run = client->role == PROGRAM ? runs_find(&client->server->runs, client->inode) : NULL;
    if (run)
        run_wake(run);
    if (run && !is_open)
        life_suspect(&run->life);
    /* A reader may have closed only its own direction. */
    if (!is_open && (client->role == PROGRAM || send(client->fd, "", 0, MSG_DONTWAIT | MSG_NOSIGNAL) < 0))
        client->role = GONE;
    return is_open;
}

static void hear(void *owner, int result)
{
    client_t *const client = owner;
    if (result < 0 || client->role > READER)
        return;
    bool is_open = true;
    if (client->role == NEWCOMER)
        hear_newcomer(client);
    else
        is_open = hear_regular(client);
    if (client->role != NEWCOMER) {
        free(client->request);
        client->request = NULL;
    }
    outbox_send(&client->outbox);
    if (is_open && client->role <= READER)
        io_submit(&client->readable, (io_request_t){.kind = IO_READABLE, .fd = client->fd});
}

static bool has_room_for(const server_t *server, const peer_t *peer)
{
    const options_t *const options = &server->options;
    if (options->is_private) /* one that is turned away unheard could not be counted */
        return true;
    limit_t used = {0};
    for (const client_t *client = server->clients.first; client; client = client->next)
        used = (limit_t){used.in_all + 1, used.per_user + (client->peer.uid == peer->uid)};
    const limit_t limit = {options->runs.in_all + options->readers.in_all + 2 * SPARE_CONNECTIONS,
                           options->runs.per_user + options->readers.per_user + SPARE_CONNECTIONS};
    return peer_allowance(peer->uid, limit, used) > 0;
}

static void add(server_t *server, int fd, arrival_t arrival)
{
    static const char busy[] = "{\"error\":\"too many connections to the collector\"}\n";
    peer_t peer;
    if (!peer_identify(fd, &peer) || !has_room_for(server, &peer)) {
        server->status.refusals++;
        send(fd, busy, strlen(busy), MSG_DONTWAIT | MSG_NOSIGNAL);
        close(fd);
        return;
    }
    client_t *const client = xcalloc(1, sizeof *client);
    *client = (client_t){.server = server,
                         .next = server->clients.first,
                         .fd = fd,
                         .peer = peer,
                         .arrival = arrival,
                         .readable = {.io = &server->io, .done = hear, .owner = client},
                         .deadline_ns = tt_host_ns() + PATIENCE_NS};
    outbox_init(&client->outbox, &server->runs.live.outboxes, fd);
    server->clients.first = client;
    hear(client, 0);
}

void clients_add(server_t *server, int fd)
{
    add(server, fd, ACCEPTED);
}

void clients_inherit(server_t *server, int fd)
{
    add(server, fd, INHERITED);
}

static bool is_finished(client_t *client, uint64_t now_ns)
{
    const bool is_overdue = now_ns >= client->deadline_ns;
    switch (client->role) {
    case NEWCOMER: /* a program says nothing more to a successor until it needs to */
        return is_overdue &&
               !(client->arrival == INHERITED && journal_has_admitted(&client->server->job.journal, client->peer.pid));
    case WAITING:
        if (order_answer_snapshot(client->order, &client->outbox)) {
            client->role = ANSWERED;
            client->deadline_ns = now_ns + PATIENCE_NS;
            outbox_send(&client->outbox);
        }
        return false;
    case ANSWERED:
        return is_overdue || client->outbox.broken || !client->outbox.queued;
    case PROGRAM:
        /* A private collector waits for the forked children that still share the connection. */
        if (client->server->options.is_private || !is_overdue)
            return false;
        client->deadline_ns = now_ns + PATIENCE_NS;
        return !runs_find(&client->server->runs, client->inode);
    case READER:
        if (!client->readable.pending && is_overdue) {
            client->deadline_ns = now_ns + READER_CHECK_NS;
            hear_regular(client);
        }
        return client->outbox.broken || client->role == GONE;
    default:
        return true;
    }
}

/* False while it still has I/O under way. */
static bool dismiss(client_t *client)
{
    client->role = GONE;
    client->outbox.broken = true;
    if (client->reader) {
        live_remove_reader(&client->server->runs.live, client->reader);
        filter_free(&client->reader->filter);
        free(client->reader);
        client->reader = NULL;
    }
    io_cancel(&client->readable);
    io_cancel(&client->outbox.op);
    if (client->readable.pending || client->outbox.op.pending)
        return false;
    if (client->order)
        snapshot_order_release(client->order);
    outbox_free(&client->outbox);
    close(client->fd);
    free(client->request);
    free(client);
    return true;
}

uint64_t clients_step(server_t *server, uint64_t now_ns)
{
    for (client_t **link = &server->clients.first; *link;) {
        client_t *const client = *link, *const next = client->next;
        if (is_finished(client, now_ns) && dismiss(client))
            *link = next;
        else
            link = &client->next;
    }
    return server->clients.first ? now_ns + READER_CHECK_NS : UINT64_MAX;
}

bool clients_include_programs(const clients_t *clients)
{
    const client_t *client = clients->first;
    while (client && client->role > PROGRAM)
        client = client->next;
    return client != NULL;
}

bool clients_are_sending(const clients_t *clients)
{
    const client_t *client = clients->first;
    while (client && (!client->outbox.queued || client->outbox.broken))
        client = client->next;
    return client != NULL;
}
