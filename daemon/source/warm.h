/* In a busy ring's first lap, page faults cost the program several times what its events do. This takes most of them on
 * ourselves, ahead of each head. The memory is then charged to the collector. */
#ifndef TT_DAEMON_WARM_H
#define TT_DAEMON_WARM_H

#include "daemon/source/source.h"

/* One for each ring, starting as zeros. */
typedef struct {
    uint64_t head;         /* at the last look */
    uint64_t until, bytes; /* how far it is warmed, and how much of that by us */
} warmth_t;

void warm_ahead(source_t *source, warmth_t *rings);

/* The pages that the program had to allocate itself, nearly. */
uint64_t warm_missed_pages(const source_t *source, const warmth_t *rings);

#endif
