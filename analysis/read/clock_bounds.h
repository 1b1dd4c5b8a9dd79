/* Pairs of moments on two hosts, of which one is known to precede the other.
 *
 * Time is cut into bins. While both corrections are straight within a bin, the pairs on its lower convex hull imply all
 * the others, so only those are kept. The bins widen as the job goes on, and when the pairs become too many.
 */
#ifndef TT_ANALYSIS_READ_CLOCK_BOUNDS_H
#define TT_ANALYSIS_READ_CLOCK_BOUNDS_H

#include "base/map.h"
#include "base/vector.h"

/* Each in its host's own time. */
typedef struct {
    int64_t sent, received;
} bound_t;

typedef struct {
    uint32_t from, to; /* hosts */
    VECTOR(bound_t) bounds;
    size_t thinned; /* how many were left the last time */
} link_t;

/* No bound, but a hint: a host and host 0 left a collective at about the same moment. */
typedef struct {
    int64_t own, reference;
    int64_t took_ns; /* the shortest stay of any host, which is about how far apart they can have left */
} parting_t;

/* An even sample. */
typedef struct {
    VECTOR(parting_t) kept;
    uint64_t seen, halvings;
} partings_t;

typedef struct {
    VECTOR(partings_t) partings; /* by host */
    map_t by_hosts;
    VECTOR(link_t *) links;
    int64_t end; /* after every moment */
    uint32_t bin_bits, most_bins;
    size_t kept, budget;
} bounds_t;

bounds_t bounds_new(void);
void bounds_free(bounds_t *bounds);
void bounds_add(bounds_t *bounds, uint32_t from, uint32_t to, bound_t bound);
void bounds_add_parting(bounds_t *bounds, uint32_t host, parting_t parting);

/* Also leaves each link's bounds in the order sent. */
void bounds_thin(bounds_t *bounds);

#endif
