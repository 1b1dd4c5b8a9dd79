/* Chains of work and waits, which share their common past as the branches of a tree do.
 *
 * Extending or copying a chain takes constant time. Now and then the tree is compacted: links that no chain reaches
 * go, and those between two forks are summed by label. So its size follows the live chains and the labels.
 */
#ifndef TT_ANALYSIS_GRAPH_CHAIN_H
#define TT_ANALYSIS_GRAPH_CHAIN_H

#include "analysis/graph/step.h"
#include "base/vector.h"

/* The kind of a link that holds samples. Its `work_ns` is part of the work around it. */
enum { LINK_SAMPLE = SEGMENT_KIND_COUNT };

/* Time under one label. Only a placed chain has `start`, `end`, `kind` and `lane`. */
typedef struct {
    uint64_t work_ns, wait_ns;
    uint64_t blocked_ns, ready_ns; /* parts of wait_ns; spinning counts as blocked */
    uint64_t start, end;           /* once links have been summed, only work_ns + wait_ns of this is their own */
    uint32_t kind;                 /* a segment_kind_t, or LINK_SAMPLE */
    uint32_t label;                /* or LABEL_PENDING plus a ticket */
    uint32_t lane;                 /* of work and of time off the CPU; otherwise 0 */
    uint32_t parent;               /* index + 1 */
} link_t;

/* All zeros is no chain. */
typedef struct {
    bool begun;
    uint32_t elastic_label; /* of its latest elastic wait */
    uint64_t elastic_ns;    /* part of ns[SEGMENT_BLOCKED] */
    link_t last;            /* still growing, and not yet in the tree */
    uint64_t start, end;
    uint64_t ns[SEGMENT_KIND_COUNT]; /* adds up to end - start */
} chain_t;

typedef struct {
    VECTOR(link_t) links;     /* a parent comes before its children */
    VECTOR(uint32_t) tickets; /* each one's final label, or else its own */
    VECTOR(uint32_t) spare_tickets;
    size_t compact_at;
    bool placed;    /* keep lanes and times apart when summing */
    uint32_t shift; /* ... to within 2^shift ns */
    bool is_exact;  /* ... which stays 0 */
} chains_t;

typedef VECTOR(chain_t *) chain_list_t;
typedef void link_visitor_t(void *context, const link_t *link);

chains_t chains_new(bool placed);
void chains_free(chains_t *chains);

void chain_extend(chains_t *chains, chain_t *chain, segment_kind_t kind, uint32_t label, uint32_t lane, uint64_t ns);

/* Notes `ns` of work under a sample's label, which takes no time of its own. */
void chain_add_sample(chains_t *chains, chain_t *chain, uint32_t label, uint64_t ns);

/* A pending label, which must be resolved in the end. */
uint32_t chains_new_label(chains_t *chains);
void chains_resolve(chains_t *chains, uint32_t label, uint32_t final);

static inline bool chains_are_due(const chains_t *chains)
{
    return chains->links.count >= chains->compact_at ||
           chains->tickets.count - chains->spare_tickets.count >= chains->compact_at;
}

/* Every chain that is not listed becomes invalid. `elapsed` is the time that they cover. */
void chains_compact(chains_t *chains, const chain_list_t *live, uint64_t elapsed);

/* A visited link's label is 0 if it is still pending. */
void chain_visit(const chains_t *chains, const chain_t *chain, link_visitor_t *visit, void *context);

#endif
