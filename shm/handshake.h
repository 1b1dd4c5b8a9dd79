/* How a program meets the collector, on a Unix stream socket.
 *
 * The program sends a tt_hello_t with its segment's descriptor attached, and waits for nothing. Any later byte wakes
 * the collector, and a hello without a descriptor does only that. The collector speaks only to refuse: one line of
 * text, and then it hangs up. A connection that starts with anything else carries a JSON request (docs/socket.md).
 */
#ifndef TT_SHM_HANDSHAKE_H
#define TT_SHM_HANDSHAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/un.h>

#define TT_SYSTEM_SOCKET "/run/ticktrail/socket"

typedef struct {
    uint64_t magic;   /* TT_SEGMENT_MAGIC */
    uint32_t version; /* of the segment */
    uint32_t oldest;  /* the oldest version whose collector can read it */
} tt_hello_t;

_Static_assert(sizeof(tt_hello_t) == 16, "shared layout");

/* `segment` may be -1. Signal-safe, and no cancellation point. */
bool tt_send_hello(int connection, int segment);

/* Where a collector may be, best first. */
typedef struct {
    struct sockaddr_un address[2];
    size_t count;
} tt_places_t;

/* `path` if given, else $TICKTRAIL_SOCKET, else the user's socket and the system's. False if the path is too long. */
bool tt_find_places(const char *path, tt_places_t *places);

#endif
