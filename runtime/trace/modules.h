/* Turns code addresses into sites that outlive the process: a module and an offset. Lock-free and signal-safe. */
#ifndef TT_TRACE_MODULES_H
#define TT_TRACE_MODULES_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, length;
    uint64_t to_site; /* add it to an address inside */
} tt_range_t;

static inline bool tt_range_holds(const tt_range_t *range, const void *address)
{
    return (uintptr_t)address - range->start < range->length;
}

/* Lists what is loaded now. Not signal-safe. */
void tt_modules_scan(void);

/* Lists the known modules again, in a forked child's segment. */
void tt_modules_republish(void);

/* The site of an address; 0 for NULL. If its module can never be unloaded, *cache is pointed at that. */
uint64_t tt_site_of(const void *address, const tt_range_t **cache);

typedef enum {
    TT_CODE_UNKNOWN,
    TT_CODE_OWN,    /* the program's, in C */
    TT_CODE_MIXED,  /* C++ or Rust, whose libraries are partly compiled into the program; or in no module */
    TT_CODE_SYSTEM, /* in one of the system's libraries */
} tt_code_t;

/* Whose code an address is, by its module. Never TT_CODE_UNKNOWN. */
tt_code_t tt_code_at(const void *address);

/* The payload of a module's first ELF note with that owner and type, or NULL. */
const void *tt_find_note(const struct dl_phdr_info *module, const char *owner, uint32_t type, uint32_t *length);

/* Whether the program's own file takes that symbol from a library. Not signal-safe. */
bool tt_program_imports(const char *symbol);

#endif
