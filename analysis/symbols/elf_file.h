/* Opening ELF files, and finding bytes in them. */
#ifndef TT_ANALYSIS_SYMBOLS_ELF_FILE_H
#define TT_ANALYSIS_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *start;
    size_t size;
} extent_t;

/* For elf_end(); it holds no descriptor. NULL unless `path` is a regular file, and ELF. */
Elf *open_elf(const char *path);

/* The same for a copy of this process's vDSO, which is left in *image, to be freed afterwards. */
Elf *open_vdso(char **image);

/* `id` is in hexadecimal. */
bool has_build_id(Elf *elf, const char *id);

/* Fills *header. "" if the section has no name. */
const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* As in the file; empty if there is no such section. */
extent_t section_bytes(Elf *elf, const GElf_Shdr *header);
extent_t named_section(Elf *elf, const char *name, GElf_Shdr *header);

/* What the file loads at an address, up to the segment's end. */
extent_t loaded_bytes(Elf *elf, uint64_t address);

/* Empty if `offset` is outside. */
extent_t extent_from(extent_t extent, uint64_t offset);

/* A little-endian number of up to 8 bytes; 0 if it is outside. */
uint64_t extent_number(extent_t extent, uint64_t offset, size_t size);

/* LEB128, which it takes off the extent's start. */
uint64_t extent_take_varint(extent_t *extent);

#endif
