#include "analysis/symbols/eh_frame.h"

#include "analysis/symbols/elf_file.h"
#include "base/map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* 0 for an encoding that no linker leaves here. */
static size_t size_of(uint8_t encoding)
{
    const unsigned format = encoding & 0x7u;
    return format == DW_EH_PE_udata4 ? 4 : format == DW_EH_PE_udata8 || format == DW_EH_PE_absptr ? 8 : 0;
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    const extent_t data = {cie->augmentation_data, cie->augmentation_data_size};
    size_t at = 0;
    for (const char *letter = cie->augmentation; *letter; letter++) {
        const uint8_t encoding = (uint8_t)extent_number(data, at, 1);
        if (*letter == 'R')
            return encoding;
        at += *letter == 'P' ? 1 + size_of(encoding) : *letter == 'L';
    }
    return DW_EH_PE_absptr;
}

static void add_function(ranges_t *functions, const Dwarf_FDE *fde, uint8_t encoding, uint64_t fde_address)
{
    const extent_t fields = {fde->start, fde->end > fde->start ? (size_t)(fde->end - fde->start) : 0};
    const size_t size = size_of(encoding);
    uint64_t start = extent_number(fields, 0, size);
    if (size == 4 && encoding & DW_EH_PE_signed)
        start = (uint64_t)(int64_t)(int32_t)start;
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        start += fde_address;
    ranges_add(functions, start, start + extent_number(fields, size, size), 0);
}

ranges_t eh_frame_functions(Elf *elf)
{
    GElf_Shdr header;
    const extent_t section = named_section(elf, ".eh_frame", &header);
    const unsigned char *const identity = (const unsigned char *)elf_getident(elf, NULL);
    Elf_Data data = {.d_buf = (void *)section.start, .d_size = section.size};
    ranges_t functions = {0};
    map_t encodings = MAP_OF(uint8_t); /* by the CIE's offset */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0; section.size && dwarf_next_cfi(identity, &data, true, at, &next, &entry) == 0;
         at = next) {
        const uint8_t *encoding;
        if (dwarf_cfi_cie_p(&entry))
            *(uint8_t *)map_get(&encodings, at, 0) = address_encoding(&entry.cie);
        else if ((encoding = map_find(&encodings, entry.fde.CIE_pointer, 0)))
            add_function(&functions, &entry.fde, *encoding,
                         header.sh_addr + (uint64_t)(entry.fde.start - section.start));
    }
    map_free(&encodings);
    ranges_sort(&functions);
    return functions;
}
