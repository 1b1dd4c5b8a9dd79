#include "analysis/symbols/elf_file.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

Elf *open_elf(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(fd);
    return elf;
}

Elf *open_vdso(char **image)
{
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    const size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    *image = memcpy(xcalloc(size, 1), header, size);
    elf_version(EV_CURRENT);
    return elf_memory(*image, size);
}

/* run.json may hold only the start of an unusually long id. */
bool has_build_id(Elf *elf, const char *id)
{
    enum { ENOUGH = 20 };
    const void *bytes;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    const ssize_t given = (ssize_t)strlen(id) / 2;
    if (size <= 0 || given > size || (given < size && given < ENOUGH))
        return false;
    for (ssize_t i = 0; i < given; i++) {
        char pair[3];
        snprintf(pair, sizeof pair, "%02x", ((const uint8_t *)bytes)[i]);
        if (strncasecmp(pair, id + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    *header = (GElf_Shdr){0};
    const char *const name = gelf_getshdr(section, header) && elf_getshdrstrndx(elf, &names) == 0
                                 ? elf_strptr(elf, names, header->sh_name)
                                 : NULL;
    return name ? name : "";
}

static extent_t file_bytes(Elf *elf, uint64_t offset, uint64_t size)
{
    extent_t file = {0};
    file.start = (const uint8_t *)elf_rawfile(elf, &file.size);
    file = extent_from(file, offset);
    return (extent_t){file.start, min_u64(file.size, size)};
}

extent_t section_bytes(Elf *elf, const GElf_Shdr *header)
{
    return file_bytes(elf, header->sh_offset, header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
}

extent_t named_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (strcmp(section_name(elf, section, header), name) == 0)
            return section_bytes(elf, header);
    return (extent_t){0};
}

extent_t loaded_bytes(Elf *elf, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return extent_from(file_bytes(elf, segment.p_offset, segment.p_filesz), address - segment.p_vaddr);
    return (extent_t){0};
}

extent_t extent_from(extent_t extent, uint64_t offset)
{
    return offset < extent.size ? (extent_t){extent.start + offset, extent.size - offset} : (extent_t){0};
}

uint64_t extent_number(extent_t extent, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset < extent.size && size <= extent.size - offset)
        memcpy(&number, extent.start + offset, size);
    return number;
}

uint64_t extent_take_varint(extent_t *extent)
{
    uint64_t number = 0;
    for (unsigned shift = 0; extent->size && shift < 64; shift += 7) {
        const uint8_t byte = *extent->start;
        *extent = extent_from(*extent, 1);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}
