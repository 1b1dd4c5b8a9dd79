/* Call frame information. libdw reads it, and we keep what it says about an address in a form that is quick to use. */
#ifndef TT_KERNEL_CFI_H
#define TT_KERNEL_CFI_H

#include "kernel/arch.h"

#include <elfutils/libdw.h>

#define BASE_CFA REG_COUNT

/* How to get one value: a register or the CFA plus an offset, or else an expression; then perhaps a load from there. */
typedef struct {
    const Dwarf_Op *expression; /* lasts as long as the tables */
    int32_t offset;
    uint8_t length; /* of the expression */
    uint8_t base, target;
    bool is_stored;
} recipe_t;

/* How to get from a frame to its caller's. */
typedef struct {
    enum __attribute__((packed)) { RULE_NONE, RULE_ENTRY, RULE_CALL, RULE_SIGNAL } kind;
    bool restores_fp;
    bool is_from_debug_frame;
    uint8_t count;
    recipe_t cfa;
    recipe_t registers[]; /* those that change */
} rule_t;

/* A file's tables, each loaded when first needed. All zeros but for `elf` to begin with. */
typedef struct {
    Elf *elf;
    Dwarf_CFI *eh_frame;
    bool has_tried_eh_frame, has_tried_debug_frame;
    char *extract; /* a file of .debug_frame alone */
    Elf *extract_elf;
    Dwarf *extract_dwarf;
} cfi_t;

/* To free. Its kind is RULE_NONE where no table covers the address. */
rule_t *cfi_rule(cfi_t *cfi, uint64_t address);

/* To free: the rule for the kernel's signal frame. */
rule_t *cfi_signal_rule(void);

void cfi_close(cfi_t *cfi);

/* The named section, or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);

#endif
