#include "analysis/symbols/calls.h"

#include "analysis/symbols/elf_file.h"
#include "base/alloc.h"

#include <string.h>

enum { STUB_SIZE = 16 };

static bool is_arm64(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_machine == EM_AARCH64;
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* Of an x86-64 instruction that ends `length` bytes into the code at `address`, with a 32-bit displacement. */
static uint64_t x86_64_operand(extent_t code, uint64_t address, size_t length)
{
    return address + length + sign_extended(extent_number(code, length - 4, 4), 32);
}

/* The length of an endbr64 and a bnd prefix. */
static size_t x86_64_preamble(extent_t code)
{
    const size_t length = extent_number(code, 0, 4) == 0xfa1e0ff3 ? 4 : 0;
    return length + (extent_number(code, length, 1) == 0xf2);
}

/* The slot that a stub jumps through, or 0. */
static uint64_t slot_of_stub(Elf *elf, uint64_t stub)
{
    const extent_t code = loaded_bytes(elf, stub);
    if (!is_arm64(elf)) {
        const size_t at = x86_64_preamble(code);
        return extent_number(code, at, 2) == 0x25ff ? x86_64_operand(code, stub, at + 6) : 0; /* jmp *slot(%rip) */
    }
    const uint64_t page = extent_number(code, 0, 4), load = extent_number(code, 4, 4);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) /* adrp x16; ldr x17, [x16, #N] */
        return 0;
    const uint64_t pages = sign_extended((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    return (stub & ~UINT64_C(0xfff)) + (pages << 12) + (load >> 10 & 0xfff) * 8;
}

static const char *imported_at(const symbol_table_t *symbols, uint64_t slot)
{
    const char *const name = symbol_at(&symbols->slots, slot).name;
    return name ? name : "";
}

const char *plt_stub_at(Elf *elf, const symbol_table_t *symbols, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        const char *const name = section_name(elf, section, &header);
        if (address - header.sh_addr >= header.sh_size || (strncmp(name, ".plt", 4) != 0 && strcmp(name, ".iplt") != 0))
            continue;
        /* Stubs differ in size, so take the nearest that starts at or before the address. */
        const uint64_t step = is_arm64(elf) ? 4 : 8, into = address - header.sh_addr;
        for (uint64_t back = into % step; back < STUB_SIZE && back <= into; back += step) {
            const uint64_t slot = slot_of_stub(elf, address - back);
            if (slot)
                return imported_at(symbols, slot);
        }
        return "";
    }
    return NULL;
}

uint64_t jump_target(Elf *elf, uint64_t address)
{
    const extent_t code = loaded_bytes(elf, address);
    if (is_arm64(elf)) {
        const uint64_t branch = extent_number(code, 0, 4);
        return branch >> 26 == 5 ? address + sign_extended(branch, 26) * 4 : 0;
    }
    const size_t at = x86_64_preamble(code);
    return extent_number(code, at, 1) == 0xe9 ? x86_64_operand(code, address, at + 5) : 0;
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

bool may_be_return_address(Elf *elf, const symbol_table_t *symbols, uint64_t address)
{
    enum { LONGEST_CALL = 6 };
    const uint64_t start = address - LONGEST_CALL;
    const extent_t code = elf ? loaded_bytes(elf, start) : (extent_t){0};
    if (code.size < LONGEST_CALL)
        return true;
    const uint8_t *const end = code.start + LONGEST_CALL;
    if (is_arm64(elf))
        return (end[-1] & 0xfc) == 0x94 || (end[-1] == 0xd6 && end[-2] == 0x3f); /* bl, blr */
    const uint64_t operand = x86_64_operand(code, start, LONGEST_CALL);
    if (end[-6] == 0xff && end[-5] == 0x15) /* call *slot(%rip) */
        return !is_dead_end(imported_at(symbols, operand));
    if (end[-5] == 0xe8 && loaded_bytes(elf, operand).size)
        return !is_dead_end(imported_at(symbols, slot_of_stub(elf, operand)));
    return end[-2] == 0xff && (end[-1] & 0xf8) == 0xd0; /* call *%reg */
}
