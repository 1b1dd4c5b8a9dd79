/* The service manager: its socket, its watchdog, and its descriptor store, where segments outlive this process. Without
 * systemd, and in a private collector, all of this does nothing. */
#ifndef TT_DAEMON_MANAGER_H
#define TT_DAEMON_MANAGER_H

#include "daemon/peer.h"
#include "daemon/source/source.h"

void manager_init(void);

/* The listening socket that it passed, or -1. */
int manager_socket(void);

/* Passes on each stored segment, the oldest first. `admit` takes the descriptor, and returns whether it is a run. */
void manager_hand_back(bool (*admit)(int segment, const peer_t *peer));

void manager_store(const source_t *source, const peer_t *peer);
void manager_forget(const source_t *source, const peer_t *peer);

/* As sd_notify. */
void manager_notify(const char *state);

/* Feeds the watchdog. Returns when it is next due. */
uint64_t manager_step(uint64_t now_ns);

#endif
