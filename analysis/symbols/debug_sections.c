/* libdw would unpack every section, half of them for nothing, and before elfutils 0.189 it cannot read zstd. */
#include "analysis/symbols/debug_file.h"

#include "analysis/symbols/elf_file.h"
#include "base/alloc.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { COMPRESSED_BY_ZSTD = 2, GREATEST_RATIO = 2000, NAME_ROOM = 24 };

static const char *const wanted[] = {".debug_info",  ".debug_abbrev",   ".debug_line",        ".debug_line_str",
                                     ".debug_str",   ".debug_addr",     ".debug_str_offsets", ".debug_ranges",
                                     ".debug_types", ".debug_rnglists", ".gnu_debugaltlink"};

/* The image's start. Section 0 is empty, and section 1 has the names. */
typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[2 + COUNT_OF(wanted)];
    char names[1 + COUNT_OF(wanted)][NAME_ROOM];
} headers_t;

typedef struct {
    extent_t bytes;
    uint32_t method; /* 0: it is not compressed */
    uint64_t size;
} section_t;

static section_t section_of(Elf *elf, const char *name)
{
    GElf_Shdr header;
    const extent_t bytes = named_section(elf, name, &header);
    if (!bytes.size || !(header.sh_flags & SHF_COMPRESSED))
        return (section_t){bytes, 0, bytes.size};
    return (section_t){extent_from(bytes, sizeof(Elf64_Chdr)), (uint32_t)extent_number(bytes, 0, 4),
                       extent_number(bytes, offsetof(Elf64_Chdr, ch_size), 8)};
}

static bool unpack(const section_t *section, char *into)
{
    const extent_t from = section->bytes;
    if (section->method == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(into, section->size, from.start, from.size) == section->size;
    if (section->method != ELFCOMPRESS_ZLIB)
        return section->method == 0 && section->size == from.size && memcpy(into, from.start, from.size);
    struct libdeflate_decompressor *const zlib = xchecked(libdeflate_alloc_decompressor());
    const bool fine = libdeflate_zlib_decompress(zlib, from.start, from.size, into, section->size, NULL) == 0;
    libdeflate_free_decompressor(zlib);
    return fine;
}

char *unpack_debug_sections(Elf *elf, size_t *size)
{
    headers_t headers = {.sections[1] = {.sh_type = SHT_STRTAB,
                                         .sh_offset = offsetof(headers_t, names),
                                         .sh_size = sizeof headers.names}};
    if (gelf_getclass(elf) != ELFCLASS64 || !gelf_getehdr(elf, &headers.file))
        return NULL;
    section_t sections[COUNT_OF(wanted)];
    bool is_compressed = false;
    *size = sizeof headers;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        sections[i] = section_of(elf, wanted[i]);
        if (sections[i].size / GREATEST_RATIO > sections[i].bytes.size)
            return NULL;
        is_compressed |= sections[i].method != 0;
        memcpy(headers.names[1 + i], wanted[i], strlen(wanted[i]));
        headers.sections[2 + i] = (Elf64_Shdr){.sh_name = (uint32_t)(1 + i) * NAME_ROOM,
                                               .sh_type = sections[i].size ? SHT_PROGBITS : SHT_NOBITS,
                                               .sh_offset = *size,
                                               .sh_size = sections[i].size};
        *size += sections[i].size;
    }
    if (!is_compressed)
        return NULL;
    headers.file.e_phoff = headers.file.e_phnum = 0;
    headers.file.e_shoff = offsetof(headers_t, sections);
    headers.file.e_shnum = COUNT_OF(headers.sections);
    headers.file.e_shstrndx = 1;
    char *const image = memcpy(xcalloc(*size, 1), &headers, sizeof headers);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (sections[i].size && !unpack(&sections[i], image + headers.sections[2 + i].sh_offset)) {
            free(image);
            return NULL;
        }
    }
    return image;
}
