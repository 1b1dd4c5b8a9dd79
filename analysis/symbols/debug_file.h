/* Finding and opening a binary's DWARF: in itself or in a separate file, compressed or not, whole or after dwz. */
#ifndef TT_ANALYSIS_SYMBOLS_DEBUG_FILE_H
#define TT_ANALYSIS_SYMBOLS_DEBUG_FILE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

typedef struct debug_file {
    Dwarf *dwarf; /* NULL if the file has none that can be read */
    Elf *elf;
    Elf *unpacked;
    char *image;               /* of `unpacked` */
    struct debug_file *shared; /* what dwz has moved out */
    bool lacks_shared;         /* so `dwarf` is NULL */
} debug_file_t;

/* Looks where gdb does, and checks the build id. `code` is the binary at `path`, if that is still there. Or NULL. */
debug_file_t *debug_file_find(Elf *code, const char *path, const char *build_id);

/* Accepts NULL. */
void debug_file_close(debug_file_t *file);

/* A new ELF image, to be freed, with the sections that give functions and lines. NULL unless any was compressed. */
char *unpack_debug_sections(Elf *elf, size_t *size);

#endif
