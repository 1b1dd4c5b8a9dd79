#include "daemon/manager.h"

#include "daemon/log.h"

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

typedef struct {
    int fd;
    uint64_t field[NAME_FIELDS];
} stored_t;

static int listening = -1;
static stored_t *stored;
static size_t stored_count;
static uint64_t watchdog_us;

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

static void take_descriptor(int fd, const char *name)
{
    stored[stored_count].fd = fd;
    if (parse_name(name, &stored[stored_count]))
        stored_count++;
    else if (listening < 0 && sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) > 0)
        listening = fd;
    else
        log_fatal("systemd passed '%s', but the collector takes just one socket: a ListenStream= path, with Accept=no",
                  name);
}

void manager_init(void)
{
    if (options.is_private) {
        unsetenv("NOTIFY_SOCKET"); /* it is meant for the traced command */
        return;
    }
    char **names = NULL;
    const int count = sd_listen_fds_with_names(true, &names);
    if (count < 0)
        log_fatal("cannot take the descriptors that systemd passed: %s", strerror(-count));
    stored = allocate((size_t)count * sizeof *stored);
    for (int i = 0; i < count; i++) {
        take_descriptor(SD_LISTEN_FDS_START + i, names[i]);
        free(names[i]);
    }
    free(names);
    sd_watchdog_enabled(true, &watchdog_us);
}

int manager_socket(void)
{
    return listening;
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

void manager_hand_back(bool (*admit)(int segment, const peer_t *peer))
{
    if (stored_count)
        qsort(stored, stored_count, sizeof *stored, by_start);
    for (size_t i = 0; i < stored_count; i++) {
        const peer_t peer = {.pid = (pid_t)stored[i].field[NAME_PID], .uid = (uid_t)stored[i].field[NAME_UID]};
        if (!admit(stored[i].fd, &peer))
            tell_store("FDSTOREREMOVE=1", &stored[i], 0);
    }
    free(stored);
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

uint64_t manager_step(uint64_t now_ns)
{
    static uint64_t due_ns;
    if (!watchdog_us)
        return UINT64_MAX;
    if (now_ns >= due_ns) {
        manager_notify("WATCHDOG=1");
        due_ns = now_ns + watchdog_us * 1000 / FEEDS_PER_PERIOD;
    }
    return due_ns;
}
