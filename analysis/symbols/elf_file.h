#ifndef TT_ANALYSIS_SYMBOLS_ELF_FILE_H
#define TT_ANALYSIS_SYMBOLS_ELF_FILE_H

#include <libelf.h>

/* For elf_end(); it holds no descriptor. NULL unless `path` is a regular file, and ELF. */
Elf *open_elf(const char *path);

#endif
