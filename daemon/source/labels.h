/* A run's names and sites as text, each made once. */
#ifndef TT_DAEMON_LABELS_H
#define TT_DAEMON_LABELS_H

#include "daemon/source/source.h"

typedef struct {
    uint64_t key; /* 0: free */
    label_t *label;
} label_slot_t;

typedef struct {
    label_slot_t *slots;
    uint32_t shift; /* there are 2^(64 - shift) slots */
    uint32_t used;
    uint64_t bytes;
} label_table_t;

typedef struct {
    source_t *source;
    label_table_t names, sites;
} labels_t;

void labels_init(labels_t *labels, source_t *source);
void labels_free(labels_t *labels);

/* A bound on the length of all their texts. */
uint64_t labels_text_bytes(const labels_t *labels);

bool labels_are_many(const labels_t *labels);

/* Starts afresh if they are, so that memory stays bounded. Earlier labels are then gone. */
void labels_trim(labels_t *labels);

const label_t *labels_add_name(labels_t *labels, tt_name_t name);
const label_t *labels_add_site(labels_t *labels, uint64_t site);

static inline label_slot_t *label_slot(const label_table_t *table, uint64_t key)
{
    uint64_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> table->shift;
    while (__builtin_expect(table->slots[at].key != key && table->slots[at].key != 0, 0))
        at = (at + 1) & UINT64_MAX >> table->shift;
    return &table->slots[at];
}

/* Both give NULL for none, and for one that the segment does not hold. */
static inline const label_t *labels_name(labels_t *labels, tt_name_t name)
{
    if (!name)
        return NULL;
    const label_slot_t *const slot = label_slot(&labels->names, name);
    return __builtin_expect(slot->key != 0, 1) ? slot->label : labels_add_name(labels, name);
}

static inline const label_t *labels_site(labels_t *labels, uint64_t site)
{
    if (!site)
        return NULL;
    const label_slot_t *const slot = label_slot(&labels->sites, site);
    return __builtin_expect(slot->key != 0, 1) ? slot->label : labels_add_site(labels, site);
}

#endif
