#include "analysis/symbols/calls.h"

#include "base/alloc.h"

#include <gelf.h>
#include <string.h>

static bool load(Elf *elf, uint64_t address, uint8_t *code, size_t length)
{
    size_t size = 0;
    const char *const image = elf_rawfile(elf, &size);
    GElf_Phdr segment;
    for (int i = 0; image && gelf_getphdr(elf, i, &segment); i++) {
        const uint64_t into = address - segment.p_vaddr, offset = segment.p_offset + into;
        if (segment.p_type == PT_LOAD && into < segment.p_filesz && offset <= size && length <= size - offset) {
            memcpy(code, image + offset, length);
            return true;
        }
    }
    return false;
}

/* The function whose address the loader puts at `slot`, or "". */
static const char *imported_at(Elf *elf, uint64_t slot)
{
    GElf_Shdr header, symbols_header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Scn *const symbols = elf_getscn(elf, header.sh_link);
        for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
            if (relocation.r_offset != slot || !gelf_getshdr(symbols, &symbols_header) ||
                !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info), &symbol))
                continue;
            const char *const name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
            return name ? name : "";
        }
    }
    return "";
}

/* What compilers put last in a function, and what records nothing. */
static bool is_dead_end(const char *name)
{
    static const char *const names[] = {"__stack_chk_fail", "__assert_fail", "abort", "exit", "_exit", "err", "errx",
                                        "_Unwind_Resume",   "__cxa_throw"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static uint64_t relative_to(uint64_t next_instruction, const uint8_t *displacement)
{
    int32_t distance;
    memcpy(&distance, displacement, sizeof distance);
    return next_instruction + (uint64_t)(int64_t)distance;
}

static bool x86_64_may_call(Elf *elf, uint64_t address, const uint8_t *end)
{
    if (end[-6] == 0xff && end[-5] == 0x15) /* call *slot(%rip) */
        return !is_dead_end(imported_at(elf, relative_to(address, end - 4)));
    uint8_t stub[12];
    const uint64_t callee = relative_to(address, end - 4);
    if (end[-5] != 0xe8 || !load(elf, callee, stub, sizeof stub))
        return (end[-2] == 0xff && (end[-1] & 0xf8) == 0xd0);                 /* call *%reg */
    const uint8_t *const jump = memmem(stub, sizeof stub - 4, "\xff\x25", 2); /* jmp *slot(%rip), after any prefixes */
    return !jump || !is_dead_end(imported_at(elf, relative_to(callee + (uint64_t)(jump - stub) + 6, jump + 2)));
}

static bool arm64_may_call(const uint8_t *end)
{
    return (end[-1] & 0xfc) == 0x94 || (end[-1] == 0xd6 && end[-2] == 0x3f); /* bl, blr */
}

bool may_be_return_address(Elf *elf, uint64_t address)
{
    GElf_Ehdr header;
    uint8_t code[6];
    if (!elf || !gelf_getehdr(elf, &header) || !load(elf, address - sizeof code, code, sizeof code))
        return true;
    const uint8_t *const end = code + sizeof code;
    return header.e_machine == EM_AARCH64 ? arm64_may_call(end) : x86_64_may_call(elf, address, end);
}
