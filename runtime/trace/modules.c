#include "runtime/trace/modules.h"

#include "runtime/trace/maps.h"
#include "runtime/trace/names.h"
#include "runtime/trace/object.h"
#include "runtime/trace/run.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define MAX_BUILD_ID 64u
#define MAX_PATH 1024u

typedef struct {
    tt_range_t range;
    uint64_t fingerprint; /* tells it from a later module at the same address; 0 if it is never unloaded */
    const char *strings;  /* of its dynamic section, which name what it imports */
    size_t string_bytes;
    _Atomic tt_code_t code;
    _Atomic tt_name_t blob; /* set last */
} module_t;

static module_t modules[TT_MAX_MODULES];
static _Atomic uint32_t claimed;

static uint32_t module_count(void)
{
    const uint32_t count = atomic_load(&claimed);
    return count < TT_MAX_MODULES ? count : TT_MAX_MODULES;
}

static size_t round_up(size_t value, size_t step)
{
    return (value + step - 1) & ~(step - 1);
}

const void *tt_find_note(const struct dl_phdr_info *module, const char *owner, uint32_t type, uint32_t *length)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        const char *const notes = (const char *)(module->dlpi_addr + segment->p_vaddr);
        const size_t step = segment->p_align == 8 ? 8 : 4;
        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *const note = (const ElfW(Nhdr) *)(notes + at);
            const size_t payload = round_up(at + sizeof *note + note->n_namesz, step);
            at = round_up(payload + note->n_descsz, step);
            if (at <= segment->p_memsz && note->n_type == type && note->n_namesz == strlen(owner) + 1 &&
                memcmp(note + 1, owner, note->n_namesz) == 0) {
                *length = note->n_descsz;
                return notes + payload;
            }
        }
    }
    return NULL;
}

static const void *find_build_id(const struct dl_phdr_info *module, uint32_t *length)
{
    const void *const id = tt_find_note(module, "GNU", NT_GNU_BUILD_ID, length);
    if (id && *length <= MAX_BUILD_ID)
        return id;
    *length = 0;
    return "";
}

static uint64_t fingerprint_of(const struct dl_phdr_info *module)
{
    uint32_t length = 0;
    const void *const id = find_build_id(module, &length);
    const uint64_t name = tt_hash_bytes(module->dlpi_name, strlen(module->dlpi_name));
    return (tt_hash_bytes(id, length) ^ name ^ module->dlpi_addr) | 1;
}

static tt_range_t loaded_range(const struct dl_phdr_info *module)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        low = segment->p_vaddr < low ? segment->p_vaddr : low;
        high = segment->p_vaddr + segment->p_memsz > high ? segment->p_vaddr + segment->p_memsz : high;
    }
    return (tt_range_t){module->dlpi_addr + low, high > low ? high - low : 0, 0};
}

static tt_name_t intern_module(const struct dl_phdr_info *module, const char *path)
{
    char blob[sizeof(tt_module_head_t) + MAX_BUILD_ID + MAX_PATH];
    uint32_t id_length = 0;
    const void *const id = find_build_id(module, &id_length);
    const tt_module_head_t head = {module->dlpi_addr, id_length};
    memcpy(blob, &head, sizeof head);
    memcpy(blob + sizeof head, id, id_length);
    char *const stored = blob + sizeof head + id_length;
    /* Only the kernel knows which folder a relative path started from. */
    const tt_range_t range = loaded_range(module);
    const bool is_relative = *path != '/' && !tt_range_holds(&range, (const void *)getauxval(AT_SYSINFO_EHDR));
    size_t length = is_relative ? tt_mapped_path(range.start, stored, MAX_PATH) : 0;
    if (!length)
        memcpy(stored, path, length = strnlen(path, MAX_PATH - 1));
    return tt_intern(blob, sizeof head + id_length + length);
}

/* 0 if it has none. */
static uint64_t dynamic_value(const struct dl_phdr_info *module, int64_t tag)
{
    const ElfW(Dyn) *entry = NULL;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_DYNAMIC)
            entry = (const ElfW(Dyn) *)(module->dlpi_addr + segment->p_vaddr);
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has made it absolute already, unless the dynamic section is read-only. */
static const void *dynamic_address(const struct dl_phdr_info *module, int64_t tag)
{
    const tt_range_t range = loaded_range(module);
    const char *const address = (const char *)dynamic_value(module, tag);
    return tt_range_holds(&range, address) ? address : (const char *)((uintptr_t)address + module->dlpi_addr);
}

static bool is_in_system_folder(const char *path)
{
    path += strncmp(path, "/usr/", 5) == 0 ? 4 : 0;
    return strncmp(path, "/lib/", 5) == 0 || strncmp(path, "/lib64/", 7) == 0;
}

static module_t *add(const struct dl_phdr_info *module, const char *path, uint64_t fingerprint)
{
    const tt_name_t blob = module_count() < TT_MAX_MODULES ? intern_module(module, path) : 0;
    const uint32_t index = blob ? atomic_fetch_add(&claimed, 1) : TT_MAX_MODULES;
    if (index >= TT_MAX_MODULES)
        return NULL;
    module_t *const added = &modules[index];
    added->range = loaded_range(module);
    added->range.to_site = tt_site(TT_SITE_MODULE, (uint64_t)index << TT_SITE_OFFSET_BITS) - module->dlpi_addr;
    added->fingerprint = fingerprint;
    added->strings = dynamic_address(module, DT_STRTAB);
    added->string_bytes = dynamic_value(module, DT_STRSZ);
    if (index > 0 && is_in_system_folder(path))
        added->code = TT_CODE_SYSTEM;
    atomic_store(&tt_this_run->modules[index], blob);
    atomic_store(&added->blob, blob);
    tt_run_revise();
    return added;
}

/* The program comes first. Whatever precedes the dynamic linker was loaded at the start too, and stays. */
static int add_loaded(struct dl_phdr_info *module, size_t size, void *state)
{
    (void)size;
    bool *const past_linker = state;
    if (module_count() == 0) {
        static char path[MAX_PATH];
        const char *const fallback = (const char *)getauxval(AT_EXECFN);
        /* With no AT_BASE, /proc/self/exe may be the dynamic linker, run as a command. */
        const bool found = getauxval(AT_BASE) ? readlink("/proc/self/exe", path, sizeof path - 1) > 0
                                              : tt_mapped_path(loaded_range(module).start, path, sizeof path) > 0;
        add(module, found || !fallback ? path : fallback, 0);
        return 0;
    }
    *past_linker |= module->dlpi_addr == getauxval(AT_BASE) || getauxval(AT_BASE) == 0;
    add(module, module->dlpi_name, *past_linker ? fingerprint_of(module) : 0);
    return 0;
}

void tt_modules_scan(void)
{
    bool past_linker = false;
    dl_iterate_phdr(add_loaded, &past_linker);
}

static bool relocates(const struct dl_phdr_info *module, int64_t table, uint64_t from, uint64_t bytes, const char *name)
{
    const ElfW(Rela) *const entries = dynamic_address(module, table);
    const ElfW(Sym) *const symbols = dynamic_address(module, DT_SYMTAB);
    const char *const names = dynamic_address(module, DT_STRTAB);
    for (uint64_t i = from; i < bytes / sizeof *entries; i++) {
        const uint64_t index = ELF64_R_SYM(entries[i].r_info);
        if (index && symbols[index].st_shndx == SHN_UNDEF && !strcmp(names + symbols[index].st_name, name))
            return true;
    }
    return false;
}

/* The program comes first, so this stops there: with 1 if it imports the symbol. */
static int search_symbols(struct dl_phdr_info *module, size_t size, void *symbol)
{
    (void)size;
    const bool found =
        relocates(module, DT_JMPREL, 0, dynamic_value(module, DT_PLTRELSZ), symbol) ||
        relocates(module, DT_RELA, dynamic_value(module, DT_RELACOUNT), dynamic_value(module, DT_RELASZ), symbol);
    return found ? 1 : -1;
}

bool tt_program_imports(const char *symbol)
{
    return dl_iterate_phdr(search_symbols, (void *)symbol) == 1;
}

void tt_modules_republish(void)
{
    for (uint32_t i = 0; i < module_count(); i++)
        atomic_store(&tt_this_run->modules[i], atomic_load(&modules[i].blob));
}

static module_t *find(const void *address, uint64_t fingerprint)
{
    for (module_t *module = modules, *end = modules + module_count(); module < end; module++)
        if (atomic_load(&module->blob) && module->fingerprint == fingerprint && tt_range_holds(&module->range, address))
            return module;
    return NULL;
}

/* Asks the dynamic linker each time, since another library may have taken the place of the one we knew. */
static module_t *find_unloadable(const void *address)
{
    tt_object_t found;
    if (!tt_find_object((uintptr_t)address, &found))
        return NULL;
    const ElfW(Ehdr) *const elf = (const ElfW(Ehdr) *)(found.start & ~(uintptr_t)4095);
    if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_phoff + elf->e_phnum * sizeof(ElfW(Phdr)) > 4096)
        return NULL;
    const struct dl_phdr_info module = {.dlpi_addr = found.base,
                                        .dlpi_name = found.name,
                                        .dlpi_phdr = (const ElfW(Phdr) *)((const char *)elf + elf->e_phoff),
                                        .dlpi_phnum = elf->e_phnum};
    const uint64_t fingerprint = fingerprint_of(&module);
    module_t *const known = find(address, fingerprint);
    return known ? known : add(&module, module.dlpi_name, fingerprint);
}

uint64_t tt_site_of(const void *address, const tt_range_t **cache)
{
    const tt_range_t *const cached = *cache;
    if (cached && tt_range_holds(cached, address))
        return (uintptr_t)address + cached->to_site;
    if (!address)
        return 0;
    const module_t *module = find(address, 0);
    if (module)
        *cache = &module->range;
    else
        module = find_unloadable(address);
    return module ? (uintptr_t)address + module->range.to_site : tt_site(TT_SITE_ADDRESS, (uintptr_t)address);
}

/* C++ and Rust import the unwinder, or what a static copy of it needs. */
static tt_code_t judge(const module_t *module)
{
    static const char *const signs[] = {"libstdc++", "libc++", "_Unwind_Resume", "dl_iterate_phdr", "_dl_find_object"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (memmem(module->strings, module->string_bytes, signs[i], strlen(signs[i])))
            return TT_CODE_MIXED;
    return TT_CODE_OWN;
}

tt_code_t tt_code_at(const void *address)
{
    module_t *module = find(address, 0);
    if (!module && !(module = find_unloadable(address)))
        return TT_CODE_MIXED;
    if (module->code == TT_CODE_UNKNOWN)
        module->code = judge(module);
    return module->code;
}
