#include "kernel/link.h"

#include "base/message.h"
#include "shm/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHECK_INTERVAL_NS (200 * TT_NS_PER_MS)

bool link_init(link_t *link, const char *socket)
{
    *link = (link_t){.state = LINK_DOWN};
    return tt_find_places(socket, &link->places);
}

/* Returns 0 or an errno. */
static int dial(link_t *link)
{
    int error = ENOENT;
    for (size_t i = 0; i < link->places.count; i++) {
        const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connection < 0)
            return errno;
        const struct timeval patience = {.tv_sec = 1}; /* with a full backlog */
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        const struct sockaddr_un *const place = &link->places.address[i];
        if (connect(connection, (const struct sockaddr *)place, sizeof *place) == 0 &&
            tt_send_hello(connection, link->segment)) {
            link->connection = connection;
            link->state = LINK_UP;
            return 0;
        }
        error = errno;
        close(connection);
    }
    return error;
}

bool link_open(link_t *link, int segment)
{
    link->segment = segment;
    const int error = dial(link);
    if (error)
        message("cannot record kernel events: no collector answers at %s: %s", link->places.address[0].sun_path,
                strerror(error));
    return !error;
}

void link_close(link_t *link)
{
    if (link->state == LINK_UP)
        close(link->connection);
    link->state = LINK_DOWN;
}

void link_wake(const link_t *link)
{
    if (link->state == LINK_UP)
        send(link->connection, "w", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void listen_for_refusal(link_t *link)
{
    char reason[256] = "";
    const ssize_t length = recv(link->connection, reason, sizeof reason - 1, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN)
        return;
    link_close(link);
    /* An answer in JSON turns us away unheard, only while the collector is crowded. */
    if (length > 0 && *reason != '{') {
        message("the collector refused the kernel's events: %.*s", (int)strcspn(reason, "\n"), reason);
        link->state = LINK_REFUSED;
    }
}

link_state_t link_tend(link_t *link, bool is_urgent)
{
    const uint64_t now_ns = tt_host_ns();
    if (now_ns < link->due_ns && !is_urgent)
        return link->state;
    link->due_ns = now_ns + CHECK_INTERVAL_NS;
    if (link->state == LINK_UP)
        listen_for_refusal(link);
    if (link->state == LINK_DOWN)
        dial(link);
    return link->state;
}
