/* Chains of work and waits, which share their common past as the branches of a tree do.
 *
 * Extending or copying a chain takes constant time. Now and then the tree is compacted: links that no chain reaches
 * go, and those between two forks are summed by site. So its size follows the live chains and the sites.
 */
#ifndef TT_ANALYSIS_MODEL_CHAIN_H
#define TT_ANALYSIS_MODEL_CHAIN_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    LINK_WORK,
    LINK_OFF_CPU,
    LINK_SCHEDULER, /* a request being handled */
    LINK_READY,     /* waiting for a core */
    LINK_BLOCKED,   /* on a timer, or on something that was not recorded */
    LINK_UNKNOWN,
    LINK_KIND_COUNT
} link_kind_t;

/* A label is a site, or LABEL_PENDING plus a ticket, which stands in for a site that its unit has not reached yet. */
#define LABEL_PENDING (UINT64_C(1) << 63)

/* Time under one label. */
typedef struct {
    uint64_t label;
    uint64_t work_ns, wait_ns;
    uint64_t blocked_ns; /* part of wait_ns */
    uint64_t start, end; /* in units, on `lane`; once links have been summed, only `unit_ns` of this is their own */
    uint64_t unit_ns;
    uint32_t lane;
    uint32_t parent; /* index + 1 */
} link_t;

/* All zeros is no chain. */
typedef struct {
    bool begun;
    link_t last; /* still growing, and not yet in the tree */
    uint64_t start, end;
    uint64_t ns[LINK_KIND_COUNT]; /* adds up to end - start */
} chain_t;

typedef struct {
    VECTOR(link_t) links;     /* a parent comes before its children */
    VECTOR(uint64_t) tickets; /* each one's site, or else its own label */
    VECTOR(size_t) spare_tickets;
    size_t compact_at;
    bool placed;    /* keep lanes and times apart when summing */
    uint32_t shift; /* ... to within 2^shift ns */
} chains_t;

typedef VECTOR(chain_t *) chain_list_t;
typedef void link_visitor_t(void *context, const link_t *link);

chains_t chains_new(bool placed);
void chains_free(chains_t *chains);

void chain_extend(chains_t *chains, chain_t *chain, link_kind_t kind, uint64_t label, uint32_t lane, uint64_t ns);

/* A pending label, which must get its site in the end. */
uint64_t chains_new_label(chains_t *chains);
void chains_resolve(chains_t *chains, uint64_t label, uint32_t site);

static inline bool chains_are_due(const chains_t *chains)
{
    return chains->links.count >= chains->compact_at ||
           chains->tickets.count - chains->spare_tickets.count >= chains->compact_at;
}

/* Every chain that is not listed becomes invalid. `elapsed` is the time that they cover. */
void chains_compact(chains_t *chains, const chain_list_t *live, uint64_t elapsed);

/* A visited link's label is always a site: 0 if it is still pending. */
void chain_visit(const chains_t *chains, const chain_t *chain, link_visitor_t *visit, void *context);

#endif
