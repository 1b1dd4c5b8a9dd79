/* Go's own table of functions, lines and inlining, which stripping leaves: pclntab, from Go 1.18 on. */
#ifndef TT_ANALYSIS_SYMBOLS_GO_TABLE_H
#define TT_ANALYSIS_SYMBOLS_GO_TABLE_H

#include "analysis/symbols/elf_file.h"
#include "analysis/symbols/place.h"

typedef struct {
    uint64_t function_count; /* 0: there is no table */
    uint64_t text;           /* what the functions' addresses count from */
    uint32_t quantum;        /* the unit of an instruction's length */
    bool is_since_1_20;
    extent_t names, units, files, values, functions;
    extent_t function_data; /* has the trees of inlined calls */
} go_table_t;

go_table_t go_table_find(Elf *elf);

/* Appends nothing for an address outside Go's code. The texts lie in the file. */
void go_table_locate(const go_table_t *table, uint64_t address, places_t *places);

#endif
