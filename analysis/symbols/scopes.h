/* An index of one DWARF unit: which functions hold an address, and what each is declared within. */
#ifndef TT_ANALYSIS_SYMBOLS_SCOPES_H
#define TT_ANALYSIS_SYMBOLS_SCOPES_H

#include "analysis/symbols/ranges.h"

#include <elfutils/libdw.h>

/* A namespace, a class, a function or an inlined call. */
typedef struct {
    void *entry;     /* its Dwarf_Die's `addr` */
    uint32_t parent; /* a scope's number, or 0 */
} scope_t;

typedef struct {
    Dwarf_CU *unit;
    VECTOR(scope_t) all; /* numbered from 1, in the file's order */
    ranges_t code;       /* a value is a scope's number */
} scopes_t;

scopes_t scopes_read(Dwarf_Die *unit);
void scopes_free(scopes_t *scopes);

/* Each gives a scope's number, or 0. */
uint32_t scope_at(const scopes_t *scopes, uint64_t address);
uint32_t scope_of(const scopes_t *scopes, const Dwarf_Die *die);

static inline uint32_t scope_parent(const scopes_t *scopes, uint32_t scope)
{
    return scope ? scopes->all.items[scope - 1].parent : 0;
}

static inline Dwarf_Die scope_die(const scopes_t *scopes, uint32_t scope)
{
    return (Dwarf_Die){.addr = scopes->all.items[scope - 1].entry, .cu = scopes->unit};
}

/* Adds the code of a unit or a function, but for what the linker has dropped. */
void add_code_ranges(ranges_t *ranges, Dwarf_Die *die, uint64_t value);

#endif
