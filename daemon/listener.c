#include "daemon/listener.h"

#include "base/sysfile.h"
#include "daemon/clients.h"
#include "daemon/io/io.h"
#include "daemon/lock.h"
#include "daemon/log.h"
#include "daemon/manager.h"
#include "daemon/peer.h"
#include "daemon/store/folder.h"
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

static struct sockaddr_un address;
static int listening = -1;
static bool is_inherited; /* then it is not ours to create or remove */
static bool is_stopped;
static io_op_t accepting;
static uint64_t retry_ns;

static void inherit(int fd)
{
    socklen_t size = sizeof address;
    if (getsockname(fd, (struct sockaddr *)&address, &size) != 0 || address.sun_family != AF_UNIX)
        log_fatal("the descriptor that was passed is not a Unix socket");
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
    listening = fd;
    is_inherited = true;
}

/* A lock file, because a killed collector's socket goes on accepting for a moment. */
static void take_lock(void)
{
    char path[sizeof address.sun_path + 8];
    snprintf(path, sizeof path, "%s", address.sun_path);
    folder_make_path(dirname(path), 0755);
    snprintf(path, sizeof path, "%s.lock", address.sun_path);
    const int lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        log_fatal("cannot listen on %s: %s. Choose another path with --socket.", address.sun_path, strerror(errno));
    if (!lock_against_rivals(lock))
        log_fatal("another collector is already running on %s. Stop it, or choose another path with --socket.",
                  address.sun_path);
}

/* A socket unit holds no lock file, and its service may not have been started yet. */
static bool systemd_is_listening(void)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred owner = {0};
    socklen_t size = sizeof owner;
    if (fd < 0)
        return false;
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &size);
    close(fd);
    char path[32], name[16];
    snprintf(path, sizeof path, "/proc/%d/comm", (int)owner.pid);
    return tt_read_sysfile(path, name, sizeof name) && strcmp(name, "systemd\n") == 0;
}

const char *listener_claim(void)
{
    if (options.is_private) {
        inherit(STDIN_FILENO);
        return address.sun_path;
    }
    if (manager_socket() >= 0) {
        inherit(manager_socket());
        return address.sun_path;
    }
    tt_places_t places;
    if (!tt_find_places(options.socket, &places))
        log_fatal("the socket's path is too long: at most %zu bytes fit", sizeof address.sun_path - 1);
    address = places.address[0];
    struct stat status;
    if (lstat(address.sun_path, &status) == 0 && !S_ISSOCK(status.st_mode))
        log_fatal("%s exists and is not a socket. Choose another path with --socket.", address.sun_path);
    if (systemd_is_listening())
        log_fatal("systemd is listening on %s for another collector. Use that one, stop ticktraild.socket, or choose "
                  "another path with --socket.",
                  address.sun_path);
    take_lock();
    return address.sun_path;
}

/* Under another name first where that fits, so that whoever finds the socket can connect. */
static void create(void)
{
    struct sockaddr_un draft = address;
    const size_t length = strlen(draft.sun_path);
    if (length + 1 < sizeof draft.sun_path)
        draft.sun_path[length] = '~';
    unlink(draft.sun_path);
    listening = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const mode_t mask = umask(peer_serves_others() ? 0111 : 0177);
    const bool bound = listening >= 0 && bind(listening, (const struct sockaddr *)&draft, sizeof draft) == 0;
    umask(mask);
    if (!bound || listen(listening, BACKLOG) != 0 || rename(draft.sun_path, address.sun_path) != 0)
        log_fatal("cannot listen on %s: %s", address.sun_path, strerror(errno));
}

static void accepted(void *owner, int result)
{
    (void)owner;
    if (result >= 0)
        clients_add(result);
    else
        retry_ns = tt_host_ns() + RETRY_AFTER_NS; /* out of descriptors, most likely */
    listener_step(tt_host_ns());
}

void listener_start(void)
{
    if (!is_inherited)
        create();
    accepting.done = accepted;
    listener_step(0);
}

uint64_t listener_step(uint64_t now_ns)
{
    if (!accepting.pending && !is_stopped && now_ns >= retry_ns)
        io_submit(&accepting, (io_request_t){.kind = IO_ACCEPT, .fd = listening});
    return accepting.pending || is_stopped ? UINT64_MAX : retry_ns;
}

bool listener_has_callers(void)
{
    return poll(&(struct pollfd){.fd = listening, .events = POLLIN}, 1, 0) == 1;
}

void listener_stop(void)
{
    is_stopped = true;
    if (!is_inherited)
        unlink(address.sun_path);
    for (io_cancel(&accepting); accepting.pending;)
        io_wait(RETRY_AFTER_NS);
    for (int taken = 0, fd = 0; taken < BACKLOG && fd >= 0 && listener_has_callers(); taken++)
        if ((fd = accept4(listening, NULL, NULL, SOCK_CLOEXEC)) >= 0)
            clients_add(fd);
    close(listening);
}
