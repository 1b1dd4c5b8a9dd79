/* The service manager: its socket, its watchdog, and its descriptor store, where segments outlive this process. Without
 * systemd, and in a private collector, all of this does nothing. */
#ifndef TT_DAEMON_MANAGER_H
#define TT_DAEMON_MANAGER_H

#include "daemon/io/peer.h"
#include "daemon/source/source.h"

typedef struct {
    int listening; /* the socket that it passed, or -1 */
    struct stored *stored;
    size_t stored_count;
    uint64_t watchdog_us, due_ns;
} manager_t;

/* What is known of a stored segment. All names come back in one variable of at most 128 KiB, so each is this short. */
#define STORED_NAME_BYTES 15
typedef struct {
    uid_t uid;
    pid_t pid;
    uint64_t inode; /* only its low bits: they tell one image of a process from the next */
} stored_name_t;

void stored_name_print(stored_name_t name, char text[STORED_NAME_BYTES]);

/* Also reads the long names of release 0.1.0. */
bool stored_name_parse(const char *text, stored_name_t *name);

void manager_init(manager_t *manager, bool is_private);

/* Passes on each stored segment, the oldest first. `admit` takes the descriptor, and returns whether it is a run. */
void manager_hand_back(manager_t *manager, bool (*admit)(void *owner, int segment, const peer_t *peer), void *owner);

void manager_store(const source_t *source, const peer_t *peer);
void manager_forget(const source_t *source, const peer_t *peer);

/* As sd_notify. */
void manager_notify(const char *state);

/* Feeds the watchdog. Returns when it is next due. */
uint64_t manager_step(manager_t *manager, uint64_t now_ns);

#endif
