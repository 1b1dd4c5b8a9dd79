#include "analysis/symbols/symbol_table.h"

#include "base/minmax.h"

#include <gelf.h>
#include <string.h>

static const char *name_of(const range_t *range)
{
    return (const char *)(uintptr_t)range->value;
}

static void add(ranges_t *symbols, uint64_t start, uint64_t size, const char *name)
{
    if (name && *name)
        ranges_add(symbols, start, start + max_u64(size, 1), (uintptr_t)name);
}

/* Returns whether the file has such a table. */
static bool add_symbols(symbol_table_t *table, Elf *elf, uint32_t kind)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != kind)
            continue;
        Elf_Data *const data = elf_getdata(section, NULL);
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const int type = GELF_ST_TYPE(symbol.st_info);
            if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
                continue;
            if (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_OBJECT && symbol.st_size))
                add(type == STT_OBJECT ? &table->variables : &table->functions, symbol.st_value, symbol.st_size,
                    elf_strptr(elf, header.sh_link, symbol.st_name));
        }
        return true;
    }
    return false;
}

static void add_slots(symbol_table_t *table, Elf *elf, Elf_Scn *section, uint32_t link)
{
    Elf_Scn *const imports = elf_getscn(elf, link);
    Elf_Data *const relocations = elf_getdata(section, NULL), *const symbols = elf_getdata(imports, NULL);
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const uint64_t type = GELF_R_TYPE(relocation.r_info);
        const int index = (int)GELF_R_SYM(relocation.r_info);
        if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) /* its resolver bears the function's name */
            add(&table->slots, relocation.r_offset, 1,
                symbol_at(&table->functions, (uint64_t)relocation.r_addend).name);
        else if (index && gelf_getshdr(imports, &header) && gelf_getsym(symbols, index, &symbol))
            add(&table->slots, relocation.r_offset, 1, elf_strptr(elf, header.sh_link, symbol.st_name));
    }
}

symbol_table_t symbol_table_read(Elf *code, Elf *debug)
{
    symbol_table_t table = {0};
    if (!add_symbols(&table, debug, SHT_SYMTAB) && !add_symbols(&table, code, SHT_SYMTAB))
        add_symbols(&table, code, SHT_DYNSYM);
    ranges_sort(&table.functions);
    ranges_sort(&table.variables);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; code && (section = elf_nextscn(code, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            add_slots(&table, code, section, header.sh_link);
    ranges_sort(&table.slots);
    return table;
}

void symbol_table_free(symbol_table_t *table)
{
    VECTOR_FREE(&table->functions);
    VECTOR_FREE(&table->variables);
    VECTOR_FREE(&table->slots);
}

static bool is_plainer(const char *name, const char *other)
{
    const size_t marks = strspn(name, "_"), other_marks = strspn(other, "_");
    const size_t length = strcspn(name, "@"), other_length = strcspn(other, "@");
    return marks != other_marks     ? marks < other_marks
           : length != other_length ? length < other_length
                                    : strcmp(name, other) < 0;
}

symbol_t symbol_at(const ranges_t *symbols, uint64_t address)
{
    symbol_t best = {0};
    for (const range_t *range = NULL; (range = ranges_next(symbols, address, range));) {
        if (best.name && range->start != best.start)
            break;
        if (!best.name || is_plainer(name_of(range), best.name))
            best = (symbol_t){name_of(range), range->start, range->end, best.has_reserved_alias};
        best.has_reserved_alias |= name_of(range)[0] == '_' && name_of(range)[1] != 'Z' && name_of(range)[1] != 'R';
    }
    return best;
}

uint64_t symbol_address(const ranges_t *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (strcmp(name_of(&symbols->items[i]), name) == 0)
            return symbols->items[i].start;
    return 0;
}
