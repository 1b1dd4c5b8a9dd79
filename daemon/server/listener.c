#include "daemon/server/listener.h"

#include "base/sysfile.h"
#include "daemon/io/lock.h"
#include "daemon/io/log.h"
#include "daemon/server/server.h"
#include "shm/handshake.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define BACKLOG 4096
#define RETRY_AFTER_NS (50 * TT_NS_PER_MS)

static void inherit(listener_t *listener, int fd)
{
    socklen_t size = sizeof listener->address;
    if (getsockname(fd, (struct sockaddr *)&listener->address, &size) != 0 || listener->address.sun_family != AF_UNIX)
        log_fatal("the descriptor that was passed is not a Unix socket");
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
    listener->fd = fd;
    listener->is_inherited = true;
}

/* A lock file, because a killed collector's socket goes on accepting for a moment. */
static void take_lock(const listener_t *listener)
{
    char path[sizeof listener->address.sun_path + 8];
    snprintf(path, sizeof path, "%s", listener->address.sun_path);
    folder_make_path(dirname(path), 0755);
    snprintf(path, sizeof path, "%s.lock", listener->address.sun_path);
    const int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        log_fatal("cannot listen on %s: %s. Choose another path with --socket.", listener->address.sun_path,
                  strerror(errno));
    if (!lock_against_rivals(lock, path))
        log_fatal("another collector is already running on %s. Stop it, or choose another path with --socket.",
                  listener->address.sun_path);
}

/* A socket unit holds no lock file, and its service may not have been started yet. */
static bool systemd_is_listening(const listener_t *listener)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred owner = {0};
    socklen_t size = sizeof owner;
    if (fd < 0)
        return false;
    if (connect(fd, (const struct sockaddr *)&listener->address, sizeof listener->address) == 0)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &size);
    close(fd);
    char path[32], name[16];
    snprintf(path, sizeof path, "/proc/%d/comm", (int)owner.pid);
    return tt_read_sysfile(path, name, sizeof name) && strcmp(name, "systemd\n") == 0;
}

const char *listener_claim(server_t *server)
{
    listener_t *const listener = &server->listener;
    if (server->options.is_private) {
        inherit(listener, STDIN_FILENO);
        return listener->address.sun_path;
    }
    if (server->manager.listening >= 0) {
        inherit(listener, server->manager.listening);
        return listener->address.sun_path;
    }
    tt_places_t places;
    if (!tt_find_places(server->options.socket, &places))
        log_fatal("the socket's path is too long: at most %zu bytes fit", sizeof listener->address.sun_path - 1);
    listener->address = places.address[0];
    struct stat status;
    if (lstat(listener->address.sun_path, &status) == 0 && !S_ISSOCK(status.st_mode))
        log_fatal("%s exists and is not a socket. Choose another path with --socket.", listener->address.sun_path);
    if (systemd_is_listening(listener))
        log_fatal("systemd is listening on %s for another collector. Use that one, stop ticktraild.socket, or choose "
                  "another path with --socket.",
                  listener->address.sun_path);
    take_lock(listener);
    return listener->address.sun_path;
}

/* Under another name first where that fits, so that whoever finds the socket can connect. */
static void create(listener_t *listener, bool serves_others)
{
    struct sockaddr_un draft = listener->address;
    const size_t length = strlen(draft.sun_path);
    if (length + 1 < sizeof draft.sun_path)
        draft.sun_path[length] = '~';
    unlink(draft.sun_path);
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const mode_t mask = umask(serves_others ? 0111 : 0177);
    const bool bound = listener->fd >= 0 && bind(listener->fd, (const struct sockaddr *)&draft, sizeof draft) == 0;
    umask(mask);
    if (!bound || listen(listener->fd, BACKLOG) != 0 || rename(draft.sun_path, listener->address.sun_path) != 0)
        log_fatal("cannot listen on %s: %s", listener->address.sun_path, strerror(errno));
}

static void accepted(void *owner, int result)
{
    server_t *const server = owner;
    if (result >= 0)
        clients_add(server, result);
    else
        server->listener.retry_ns = tt_host_ns() + RETRY_AFTER_NS; /* out of descriptors, most likely */
    listener_step(server, tt_host_ns());
}

void listener_start(server_t *server)
{
    listener_t *const listener = &server->listener;
    if (!listener->is_inherited)
        create(listener, peer_serves_others(&server->options));
    listener->accepting = (io_op_t){.io = &server->io, .done = accepted, .owner = server};
    listener_step(server, 0);
}

uint64_t listener_step(server_t *server, uint64_t now_ns)
{
    listener_t *const listener = &server->listener;
    if (!listener->accepting.pending && !listener->is_stopped && now_ns >= listener->retry_ns)
        io_submit(&listener->accepting, (io_request_t){.kind = IO_ACCEPT, .fd = listener->fd});
    return listener->accepting.pending || listener->is_stopped ? UINT64_MAX : listener->retry_ns;
}

bool listener_has_callers(const listener_t *listener)
{
    return poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, 0) == 1;
}

void listener_stop(server_t *server)
{
    listener_t *const listener = &server->listener;
    listener->is_stopped = true;
    if (!listener->is_inherited)
        unlink(listener->address.sun_path);
    for (io_cancel(&listener->accepting); listener->accepting.pending;)
        io_wait(&server->io, RETRY_AFTER_NS);
    for (int taken = 0, fd = 0; taken < BACKLOG && fd >= 0 && listener_has_callers(listener); taken++)
        if ((fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0)
            clients_add(server, fd);
    if (!server->options.is_private) /* its standby may need it */
        close(listener->fd);
}
