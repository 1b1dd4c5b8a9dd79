#include "kernel/cfi.h"

#include "base/alloc.h"

#include <dwarf.h>
#include <gelf.h>
#include <stddef.h>
#include <stdlib.h>

#define MOST_DEBUG_FRAME_BYTES (UINT64_C(64) << 20)
#define EXTRACT_NAMES "\0.debug_frame"

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *const found = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (found && header.sh_type != SHT_NOBITS && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

static const Elf_Data *read_debug_frame(Elf *elf)
{
    Elf_Scn *section = elf_section_named(elf, ".debug_frame");
    GElf_Chdr compressed;
    if (section && gelf_getchdr(section, &compressed) &&
        (compressed.ch_size > MOST_DEBUG_FRAME_BYTES || elf_compress(section, 0, 0) < 0))
        return NULL;
    if (!section && (section = elf_section_named(elf, ".zdebug_frame")) && elf_compress_gnu(section, 0, 0) < 0)
        return NULL;
    return section ? elf_getdata(section, NULL) : NULL;
}

/* Given the real file, libdw would load and inflate all its debug information. */
static void load_debug_frame(cfi_t *cfi)
{
    typedef struct {
        Elf64_Ehdr file;
        Elf64_Shdr sections[3];
        char names[16];
    } head_t;
    const Elf64_Ehdr *const original = elf64_getehdr(cfi->elf);
    const Elf_Data *const data = original ? read_debug_frame(cfi->elf) : NULL;
    if (!data || !data->d_buf || data->d_size > MOST_DEBUG_FRAME_BYTES)
        return;
    head_t head = {*original,
                   {{0},
                    {.sh_type = SHT_STRTAB, .sh_offset = offsetof(head_t, names), .sh_size = sizeof EXTRACT_NAMES},
                    {.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof head, .sh_size = data->d_size}},
                   EXTRACT_NAMES};
    head.file.e_phoff = head.file.e_phnum = 0;
    head.file.e_shoff = offsetof(head_t, sections);
    head.file.e_shnum = COUNT_OF(head.sections);
    head.file.e_shstrndx = 1;
    cfi->extract = xcalloc(sizeof head + data->d_size, 1);
    memcpy(cfi->extract, &head, sizeof head);
    memcpy(cfi->extract + sizeof head, data->d_buf, data->d_size);
    cfi->extract_elf = elf_memory(cfi->extract, sizeof head + data->d_size);
    cfi->extract_dwarf = cfi->extract_elf ? dwarf_begin_elf(cfi->extract_elf, DWARF_C_READ, NULL) : NULL;
}

static Dwarf_Frame *find_frame(cfi_t *cfi, uint64_t address, bool *is_from_debug_frame)
{
    Dwarf_Frame *frame = NULL;
    if (!cfi->has_tried_eh_frame)
        cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
    cfi->has_tried_eh_frame = true;
    if (cfi->eh_frame && dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0)
        return frame;
    if (!cfi->has_tried_debug_frame)
        load_debug_frame(cfi);
    cfi->has_tried_debug_frame = *is_from_debug_frame = true;
    Dwarf_CFI *const table = cfi->extract_dwarf ? dwarf_getcfi(cfi->extract_dwarf) : NULL;
    return table && dwarf_cfi_addrframe(table, address, &frame) == 0 ? frame : NULL;
}

static recipe_t from_register(uint64_t number, uint64_t offset)
{
    return (recipe_t){.base = number < REG_COUNT ? (uint8_t)number : UINT8_MAX, .offset = (int32_t)offset};
}

static recipe_t from_expression(const Dwarf_Op *ops, size_t count)
{
    return count <= UINT8_MAX ? (recipe_t){.expression = ops, .length = (uint8_t)count} : from_register(REG_COUNT, 0);
}

/* libdw builds the simple forms in `own`, our memory, and keeps real expressions in its own. */
static recipe_t register_recipe(const Dwarf_Op *ops, size_t count, const Dwarf_Op *own)
{
    if (ops == own && ops[0].atom == DW_OP_regx)
        return from_register(ops[0].number, 0);
    const bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    recipe_t recipe = ops == own ? (recipe_t){.base = BASE_CFA, .offset = count > 1 ? (int32_t)ops[1].number : 0}
                                 : from_expression(ops, count);
    recipe.is_stored = !is_value;
    return recipe;
}

static void read_frame(Dwarf_Frame *frame, rule_t *rule)
{
    bool is_signal = false;
    Dwarf_Op own[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != REG_RETURN || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !count)
        return;
    rule->kind = is_signal ? RULE_SIGNAL : RULE_CALL;
    rule->cfa =
        count == 1 && ops->atom == DW_OP_bregx ? from_register(ops->number, ops->number2) : from_expression(ops, count);
    for (uint8_t number = 0; number < (uint8_t)REG_COUNT; number++) {
        if (dwarf_frame_register(frame, number, own, &ops, &count) != 0) {
            rule->kind = RULE_NONE;
            return;
        }
        /* libdw calls some preserved registers undefined too, so only the return address is taken at its word. */
        if (!count && ops && number == REG_RETURN)
            rule->kind = RULE_ENTRY;
        if (!count)
            continue;
        rule->restores_fp |= number == REG_FP;
        rule->registers[rule->count] = register_recipe(ops, count, own);
        rule->registers[rule->count++].target = number;
    }
}

static rule_t *new_rule(void)
{
    return xcalloc(1, sizeof(rule_t) + REG_COUNT * sizeof(recipe_t));
}

rule_t *cfi_rule(cfi_t *cfi, uint64_t address)
{
    rule_t *const rule = new_rule();
    Dwarf_Frame *const frame = cfi->elf ? find_frame(cfi, address, &rule->is_from_debug_frame) : NULL;
    if (frame)
        read_frame(frame, rule);
    free(frame);
    return xrealloc(rule, 1, sizeof *rule + rule->count * sizeof(recipe_t));
}

rule_t *cfi_signal_rule(void)
{
    rule_t *const rule = new_rule();
    *rule = (rule_t){.kind = RULE_SIGNAL, .restores_fp = true, .count = REG_COUNT, .cfa = {.base = REG_SP}};
    for (uint8_t number = 0; number < (uint8_t)REG_COUNT; number++)
        rule->registers[number] =
            (recipe_t){.base = REG_SP, .offset = arch_signal_slot(number), .target = number, .is_stored = true};
    return rule;
}

void cfi_close(cfi_t *cfi)
{
    if (cfi->eh_frame)
        dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->extract_dwarf);
    elf_end(cfi->extract_elf);
    free(cfi->extract);
    *cfi = (cfi_t){.elf = cfi->elf};
}
