#include "daemon/server/manager.h"

#include "base/alloc.h"
#include "daemon/io/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

/* A stored segment's name is the prefix, then these numbers, each after a dash. A later version must read it too. */
#define NAME_PREFIX "run"
enum { NAME_UID, NAME_PID, NAME_START_NS, NAME_INODE, NAME_FIELDS };

#define NAME_BYTES 96
#define FEEDS_PER_PERIOD 4

typedef struct stored {
    int fd;
    uint64_t field[NAME_FIELDS];
} stored_t;

static bool parse_name(const char *name, stored_t *segment)
{
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
        return false;
    const char *at = name + strlen(NAME_PREFIX);
    for (int i = 0; i < NAME_FIELDS; i++) {
        char *end = NULL;
        if (*at != '-')
            return false;
        segment->field[i] = strtoull(at + 1, &end, 10);
        at = end;
    }
    return *at == '\0';
}

static void take_descriptor(manager_t *manager, int fd, const char *name)
{
    manager->stored[manager->stored_count].fd = fd;
    if (parse_name(name, &manager->stored[manager->stored_count]))
        manager->stored_count++;
    else if (manager->listening < 0 && sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) > 0)
        manager->listening = fd;
    else
        log_fatal("systemd passed '%s', but the collector takes just one socket: a ListenStream= path, with Accept=no",
                  name);
}

void manager_init(manager_t *manager, bool is_private)
{
    if (is_private) {
        unsetenv("NOTIFY_SOCKET"); /* it is meant for the traced command */
        return;
    }
    char **names = NULL;
    const int count = sd_listen_fds_with_names(true, &names);
    if (count < 0)
        log_fatal("cannot take the descriptors that systemd passed: %s", strerror(-count));
    manager->stored = xcalloc((size_t)count, sizeof *manager->stored);
    for (int i = 0; i < count; i++) {
        take_descriptor(manager, SD_LISTEN_FDS_START + i, names[i]);
        free(names[i]);
    }
    free(names);
    sd_watchdog_enabled(true, &manager->watchdog_us);
}

static void tell_store(const char *command, const stored_t *segment, unsigned descriptors)
{
    const uint64_t *const field = segment->field;
    char state[NAME_BYTES + 48];
    snprintf(state, sizeof state, "%s\nFDNAME=" NAME_PREFIX "-%" PRIu64 "-%" PRIu64 "-%" PRIu64 "-%" PRIu64, command,
             field[NAME_UID], field[NAME_PID], field[NAME_START_NS], field[NAME_INODE]);
    const int result = sd_pid_notify_with_fds(0, false, state, &segment->fd, descriptors);
    if (result < 0)
        log_warning("cannot reach systemd's descriptor store for pid %" PRIu64 ": %s", field[NAME_PID],
                    strerror(-result));
}

static int by_start(const void *left, const void *right)
{
    const stored_t *const a = left, *const b = right;
    return (a->field[NAME_START_NS] > b->field[NAME_START_NS]) - (a->field[NAME_START_NS] < b->field[NAME_START_NS]);
}

void manager_hand_back(manager_t *manager, bool (*admit)(void *owner, int segment, const peer_t *peer), void *owner)
{
    if (manager->stored_count)
        qsort(manager->stored, manager->stored_count, sizeof *manager->stored, by_start);
    for (size_t i = 0; i < manager->stored_count; i++) {
        const peer_t peer = {.pid = (pid_t)manager->stored[i].field[NAME_PID],
                             .uid = (uid_t)manager->stored[i].field[NAME_UID]};
        if (!admit(owner, manager->stored[i].fd, &peer))
            tell_store("FDSTOREREMOVE=1", &manager->stored[i], 0);
    }
    free(manager->stored);
}

static stored_t stored_form(const source_t *source, const peer_t *peer)
{
    return (stored_t){source->fd, {peer->uid, (uint64_t)peer->pid, source->identity.start.ns, source->inode}};
}

void manager_store(const source_t *source, const peer_t *peer)
{
    const stored_t segment = stored_form(source, peer);
    tell_store("FDSTORE=1\nFDPOLL=0", &segment, 1);
}

void manager_forget(const source_t *source, const peer_t *peer)
{
    const stored_t segment = stored_form(source, peer);
    tell_store("FDSTOREREMOVE=1", &segment, 0);
}

void manager_notify(const char *state)
{
    sd_notify(false, state);
}

uint64_t manager_step(manager_t *manager, uint64_t now_ns)
{
    if (!manager->watchdog_us)
        return UINT64_MAX;
    if (now_ns >= manager->due_ns) {
        manager_notify("WATCHDOG=1");
        manager->due_ns = now_ns + manager->watchdog_us * 1000 / FEEDS_PER_PERIOD;
    }
    return manager->due_ns;
}
