#include "daemon/server/manager.h"

#include "base/alloc.h"
#include "base/vector.h"
#include "daemon/io/log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#define FEEDS_PER_PERIOD 4

/* A name is this letter, and then the uid, the pid and the inode as one number in base 64. A later version must read
 * it. */
#define NAME_PREFIX 'r'
enum {
    DIGIT_BITS = 6,
    NAME_DIGITS = STORED_NAME_BYTES - 2,
    PID_BITS = 22,
    INODE_BITS = NAME_DIGITS * DIGIT_BITS - 32 - PID_BITS
};
static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_.";

typedef struct stored {
    int fd;
    char *text;
    stored_name_t name;
    uint64_t start_ns;
} stored_t;

static uint64_t low_bits(unsigned __int128 value, int bits)
{
    return (uint64_t)value & ((UINT64_C(1) << bits) - 1);
}

void stored_name_print(stored_name_t name, char text[STORED_NAME_BYTES])
{
    unsigned __int128 number = (unsigned __int128)name.uid << PID_BITS | low_bits((uint32_t)name.pid, PID_BITS);
    number = number << INODE_BITS | low_bits(name.inode, INODE_BITS);
    text[0] = NAME_PREFIX;
    for (int i = NAME_DIGITS; i > 0; i--, number >>= DIGIT_BITS)
        text[i] = digits[low_bits(number, DIGIT_BITS)];
    text[NAME_DIGITS + 1] = '\0';
}

/* "run-UID-PID-START-INODE" */
static bool parse_long_name(const char *text, stored_name_t *name)
{
    uint64_t fields[4];
    const char *at = text + strlen("run");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        char *end = NULL;
        if (*at != '-')
            return false;
        fields[i] = strtoull(at + 1, &end, 10);
        at = end;
    }
    *name = (stored_name_t){(uid_t)fields[0], (pid_t)fields[1], fields[3]};
    return *at == '\0';
}

bool stored_name_parse(const char *text, stored_name_t *name)
{
    if (!strncmp(text, "run-", strlen("run-")))
        return parse_long_name(text, name);
    if (*text != NAME_PREFIX || strspn(text + 1, digits) != NAME_DIGITS || text[NAME_DIGITS + 1])
        return false;
    unsigned __int128 number = 0;
    for (int i = 1; i <= NAME_DIGITS; i++)
        number = number << DIGIT_BITS | (uint64_t)(strchr(digits, text[i]) - digits);
    *name = (stored_name_t){(uid_t)(number >> (PID_BITS + INODE_BITS)), (pid_t)low_bits(number >> INODE_BITS, PID_BITS),
                            low_bits(number, INODE_BITS)};
    return true;
}

static void take_descriptor(manager_t *manager, int fd, const char *text)
{
    stored_name_t name;
    if (manager->listening < 0 && sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) > 0)
        manager->listening = fd;
    else if (stored_name_parse(text, &name))
        manager->stored[manager->stored_count++] =
            (stored_t){fd, xstrdup(text), name, source_peek(fd).identity.start.ns};
    else
        log_fatal("systemd passed '%s', but the collector takes just one socket: a ListenStream= path, with Accept=no",
                  text);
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

/* Stores the descriptor, or with -1 removes what has that name. */
static void tell_store(const char *name, int fd, pid_t pid)
{
    char *const state = xprintf("%s\nFDNAME=%s", fd >= 0 ? "FDSTORE=1\nFDPOLL=0" : "FDSTOREREMOVE=1", name);
    const int result = sd_pid_notify_with_fds(0, false, state, &fd, fd >= 0);
    if (result < 0)
        log_warning("cannot reach systemd's descriptor store for pid %d: %s", (int)pid, strerror(-result));
    free(state);
}

static int by_start(const void *left, const void *right)
{
    const stored_t *const a = left, *const b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

void manager_hand_back(manager_t *manager, bool (*admit)(void *owner, int segment, const peer_t *peer), void *owner)
{
    if (manager->stored_count)
        qsort(manager->stored, manager->stored_count, sizeof *manager->stored, by_start);
    for (size_t i = 0; i < manager->stored_count; i++) {
        const stored_t *const stored = &manager->stored[i];
        const peer_t peer = {.pid = stored->name.pid, .uid = stored->name.uid};
        char text[STORED_NAME_BYTES];
        stored_name_print(stored->name, text);
        if (strcmp(text, stored->text) != 0) { /* systemd takes no descriptor that it already has */
            tell_store(stored->text, -1, peer.pid);
            tell_store(text, stored->fd, peer.pid);
        }
        if (!admit(owner, stored->fd, &peer))
            tell_store(text, -1, peer.pid);
        free(stored->text);
    }
    free(manager->stored);
}

static void tell_of_run(const source_t *source, const peer_t *peer, int fd)
{
    char text[STORED_NAME_BYTES];
    stored_name_print((stored_name_t){peer->uid, peer->pid, source->inode}, text);
    tell_store(text, fd, peer->pid);
}

void manager_store(const source_t *source, const peer_t *peer)
{
    tell_of_run(source, peer, source->fd);
}

void manager_forget(const source_t *source, const peer_t *peer)
{
    tell_of_run(source, peer, -1);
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
