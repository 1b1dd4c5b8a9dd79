/* A binary's functions, variables and imports by address, from its ELF symbols. */
#ifndef TT_ANALYSIS_SYMBOLS_SYMBOL_TABLE_H
#define TT_ANALYSIS_SYMBOLS_SYMBOL_TABLE_H

#include "analysis/symbols/ranges.h"

#include <libelf.h>
#include <stdbool.h>

/* Starts as zeros. Each range's value is its name, in one of the files. */
typedef struct {
    ranges_t functions, variables;
    ranges_t slots; /* where the loader puts the addresses of imported functions */
} symbol_table_t;

typedef struct {
    const char *name; /* NULL: there is none */
    uint64_t start, end;
    bool has_reserved_alias; /* as the C library's functions do */
} symbol_t;

/* Either file may be NULL. */
symbol_table_t symbol_table_read(Elf *code, Elf *debug);
void symbol_table_free(symbol_table_t *table);

/* Of several names, the one that a programmer would write: malloc, not __libc_malloc. */
symbol_t symbol_at(const ranges_t *symbols, uint64_t address);

/* 0 if there is none. It searches them all. */
uint64_t symbol_address(const ranges_t *symbols, const char *name);

#endif
