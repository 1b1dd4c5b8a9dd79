#include "analysis/symbols/scopes.h"

#include "analysis/symbols/place.h"

#include <dwarf.h>

void add_code_ranges(ranges_t *ranges, Dwarf_Die *die, uint64_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1) /* the linker leaves code that it dropped at 0 or 1 */
            ranges_add(ranges, start, end, value);
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_namespace ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_module;
}

/* Lambdas and OpenMP's outlined bodies are described inside functions that do not hold their code, so it goes
 * everywhere. */
static void add_children(scopes_t *scopes, Dwarf_Die *holder, uint32_t parent, bool has_code, int depth)
{
    Dwarf_Die die;
    for (int more = depth < DEEPEST_INLINING ? dwarf_child(holder, &die) : 1; more == 0;
         more = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
            add_children(scopes, &die, parent, has_code, depth + 1);
        if (!is_scope(tag))
            continue;
        VECTOR_PUSH(&scopes->all, (scope_t){die.addr, parent});
        const uint32_t scope = (uint32_t)scopes->all.count;
        const size_t known = scopes->code.count;
        const bool is_inlined = tag == DW_TAG_inlined_subroutine;
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram || (is_inlined && has_code))
            add_code_ranges(&scopes->code, &die, scope);
        add_children(scopes, &die, scope, is_inlined ? has_code : scopes->code.count > known, depth + 1);
    }
}

scopes_t scopes_read(Dwarf_Die *unit)
{
    scopes_t scopes = {.unit = unit->cu};
    add_children(&scopes, unit, 0, false, 0);
    ranges_sort(&scopes.code);
    return scopes;
}

void scopes_free(scopes_t *scopes)
{
    VECTOR_FREE(&scopes->all);
    VECTOR_FREE(&scopes->code);
}

uint32_t scope_at(const scopes_t *scopes, uint64_t address)
{
    const range_t *const innermost = ranges_find(&scopes->code, address);
    return innermost ? (uint32_t)innermost->value : 0;
}

static int by_entry(const void *a, const void *b)
{
    return COMPARE((uintptr_t)((const scope_t *)a)->entry, (uintptr_t)((const scope_t *)b)->entry);
}

uint32_t scope_of(const scopes_t *scopes, const Dwarf_Die *die)
{
    const scope_t key = {.entry = die->addr};
    const scope_t *const found =
        scopes->all.count ? bsearch(&key, scopes->all.items, scopes->all.count, sizeof key, by_entry) : NULL;
    return found ? (uint32_t)(found - scopes->all.items) + 1 : 0;
}
