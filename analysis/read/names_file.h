/* The file of a run's stored names. docs/input.md has its form. */
#ifndef TT_ANALYSIS_READ_NAMES_FILE_H
#define TT_ANALYSIS_READ_NAMES_FILE_H

#include "analysis/read/modules.h"

#define NAMES_FILE "symbols.tsv.zst"

typedef struct {
    uint32_t module;
    uint64_t address;
} module_address_t;

typedef VECTOR(module_address_t) module_addresses_t;

/* Looks the addresses up, which it sorts, and replaces the folder's file in one step. Returns 0 or an errno. */
int names_file_write(modules_t *modules, const char *folder, const run_t *run, module_addresses_t *addresses);

/* Returns what is wrong with the folder's file, of which nothing is then used; NULL also if there is none. */
const char *names_file_load(modules_t *modules, const char *folder, const run_t *run, uint32_t layout);

/* The same for its unpacked text. */
const char *names_file_parse(modules_t *modules, text_t text, const run_t *run, uint32_t layout);

#endif
