/* Sockets are used through syscall(), because libc's wrappers are cancellation points. */
#include "runtime/trace/link.h"

#include "base/parse.h"
#include "runtime/trace/run.h"
#include "runtime/trace/say.h"
#include "runtime/trace/settings.h"
#include "shm/job.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A full backlog, or too many descriptors in flight, clears in moments. At exit there is no later chance. */
#define EXIT_TRIES 250
#define EXIT_PAUSE_NS 2000000

#define NO_RINGS (-2) /* in place of a segment */

static const tt_descriptor_t *segment_file;
static tt_descriptor_t connection = TT_NO_DESCRIPTOR;
static tt_descriptor_t parents = TT_NO_DESCRIPTOR; /* a forked child's copy of its parent's connection */
static uint64_t job_key;
static bool refused;
static bool came_empty_handed; /* the connection's hello had no segment */
static _Atomic bool busy;      /* guards the above; whoever finds it set leaves the job to its holder */

typedef enum { SETTLED, TRY_AGAIN } outcome_t;

static void say_once(const char *problem, const char *cause)
{
    static bool said;
    if (!said)
        tt_say(problem, cause, ". Events stay in the rings, and are lost once those are full.", NULL);
    said = true;
}

static bool greet(int segment)
{
    static const tt_hello_t apology = {.magic = TT_SEGMENT_MAGIC, .version = TT_HELLO_WITHOUT_RINGS};
    return segment == NO_RINGS ? syscall(SYS_sendto, connection.fd, &apology, sizeof apology, MSG_NOSIGNAL, NULL, 0) > 0
                               : tt_send_hello(connection.fd, segment);
}

/* For a forked child that cannot reach the socket's path, having changed its root or its user: it makes a connection
 * of its own, and sends the other end along its parent's. */
static bool dial_through_parent(int segment)
{
    int ends[2];
    if (!tt_descriptor_is_ours(&parents) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return false;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){"w", 1}, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *const rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &ends[1], sizeof(int));
    const bool sent = tt_descriptor_adopt(&connection, ends[0]) && greet(segment) &&
                      syscall(SYS_sendmsg, parents.fd, &message, MSG_NOSIGNAL) == 1;
    syscall(SYS_close, ends[1]);
    if (!sent)
        tt_descriptor_close(&connection);
    return sent;
}

static outcome_t dial(int segment)
{
    if (!tt_descriptor_adopt(&connection, socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0))) {
        say_once("cannot open a socket to the collector: ", strerrordesc_np(errno));
        return SETTLED;
    }
    came_empty_handed = segment < 0;
    outcome_t outcome = SETTLED;
    for (size_t i = 0; outcome == SETTLED && i < tt_settings.places.count; i++) {
        const struct sockaddr_un *const place = &tt_settings.places.address[i];
        if (syscall(SYS_connect, connection.fd, place, sizeof *place) == 0 && greet(segment))
            return SETTLED;
        if (errno == EAGAIN || errno == ETOOMANYREFS || errno == EPIPE)
            outcome = TRY_AGAIN;
    }
    tt_descriptor_close(&connection);
    return dial_through_parent(segment) ? SETTLED : outcome;
}

static void accept_refusal(const char *reason)
{
    refused = true;
    tt_header_t *const header = tt_this_run->header;
    atomic_store(&header->gate, tt_gate(TT_DETAIL_OFF, tt_gate_generation(atomic_load(&header->gate))));
    atomic_store(&header->held, 1); /* a child does not inherit a detail that is held, and asks for itself */
    atomic_store(&tt_this_run->gave_up_at, 1 + (uint64_t)atomic_load(&header->progress));
    tt_say("the collector refused this run: ", reason, ". Running untraced.", NULL);
}

/* io_uring keeps a dead collector's sockets open for some milliseconds, by when its successor may be listening.
 * This cannot tell while the collector is a zombie or outside our pid namespace; systemd's needs no telling. */
static bool peer_is_dead(void)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    return getsockopt(connection.fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0 &&
           kill(peer.pid, 0) != 0 && errno == ESRCH;
}

/* A collector that is merely slow still has our segment, or will find it in its backlog. */
static outcome_t reconnect_if_cut(void)
{
    if (tt_descriptor_is_ours(&connection)) {
        char reason[256] = "";
        const long length = syscall(SYS_recvfrom, connection.fd, reason, sizeof reason - 1, 0, NULL, NULL);
        if (length < 0 && errno == EAGAIN && !peer_is_dead())
            return SETTLED;
        reason[strcspn(reason, "\n")] = '\0';
        if (*reason == '{') /* turned away unheard, as any client is while the collector is crowded */
            say_once("the collector has too many connections", " for now");
        else if (length > 0)
            accept_refusal(reason);
        else if (came_empty_handed)
            say_once("cannot hand this run to a new collector: ", "the program has closed our descriptor");
    }
    tt_descriptor_close(&connection);
    return refused ? SETTLED : dial(segment_file && tt_descriptor_is_ours(segment_file) ? segment_file->fd : -1);
}

static outcome_t check(void)
{
    if (atomic_exchange(&busy, true))
        return TRY_AGAIN;
    const outcome_t outcome = reconnect_if_cut();
    atomic_store(&busy, false);
    return outcome;
}

void tt_link_check(uint64_t now)
{
    _Atomic uint64_t *const lease = &tt_this_run->header->lease;
    uint64_t until = atomic_load_explicit(lease, memory_order_relaxed);
    if (now > until && atomic_compare_exchange_strong(lease, &until, now + tt_clock_moment(tt_settings.clock)))
        check();
}

void tt_link_open(const tt_descriptor_t *segment)
{
    const char *const key = segment_file ? NULL : secure_getenv(TT_JOB_KEY_VARIABLE);
    if (key)
        tt_parse_count(key, &job_key);
    atomic_store(&tt_this_run->header->job_key, job_key);
    segment_file = segment;
    tt_link_check(tt_clock_read(tt_settings.clock));
    tt_descriptor_close(&parents);
}

void tt_link_check_at_exit(void)
{
    for (int tries = 1; check() == TRY_AGAIN; tries++) {
        if (tries == EXIT_TRIES) {
            tt_say("the collector accepts no connections, so this run's last events are lost.", NULL);
            return;
        }
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = EXIT_PAUSE_NS}, NULL);
    }
}

void tt_link_own_up(void)
{
    static pid_t owner;
    if (owner == getpid() || !secure_getenv(TT_JOB_KEY_VARIABLE))
        return;
    owner = getpid();
    dial(NO_RINGS);
    tt_descriptor_close(&connection);
}

/* A child of an untraced process never tries to start. */
static __attribute__((destructor)) void own_up_if_untraced(void)
{
    if (!atomic_load(&tt_this_run->live) && tt_run_gate())
        tt_link_own_up();
}

void tt_link_wake(void)
{
    if (atomic_exchange(&busy, true))
        return;
    const bool sent = tt_descriptor_is_ours(&connection) &&
                      (syscall(SYS_sendto, connection.fd, "w", 1, MSG_NOSIGNAL, NULL, 0) == 1 || errno == EAGAIN);
    if (!sent)
        reconnect_if_cut();
    atomic_store(&busy, false);
}

void tt_link_forget(void)
{
    parents = connection;
    connection.fd = -1;
    refused = false;
    atomic_store(&busy, false);
}
