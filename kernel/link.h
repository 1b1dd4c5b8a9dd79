/* The connection to the collector, and to its successors (shm/handshake.h). */
#ifndef TT_KERNEL_LINK_H
#define TT_KERNEL_LINK_H

#include "shm/handshake.h"

typedef enum { LINK_DOWN, LINK_UP, LINK_REFUSED } link_state_t;

typedef struct {
    tt_places_t places;
    link_state_t state;
    int connection, segment;
    uint64_t due_ns;
} link_t;

/* False if the path is too long. */
bool link_init(link_t *link, const char *socket);

/* False once it has said why no collector has the segment. */
bool link_open(link_t *link, int segment);
void link_close(link_t *link);

void link_wake(const link_t *link);

/* Tells of a refusal, and dials again if the collector has gone. It looks only now and then, unless `is_urgent`. */
link_state_t link_tend(link_t *link, bool is_urgent);

#endif
