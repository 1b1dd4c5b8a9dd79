/* Looks at machine code, by the binary's architecture, which need not be ours. */
#ifndef TT_ANALYSIS_SYMBOLS_CALLS_H
#define TT_ANALYSIS_SYMBOLS_CALLS_H

#include "analysis/symbols/symbol_table.h"

/* Whether a function that ends at `address` may end in a call that records its site. True if in doubt, as for NULL. */
bool may_be_return_address(Elf *elf, const symbol_table_t *symbols, uint64_t address);

/* The function that the PLT stub at `address` leads to; "" if that is unknown, and NULL outside the PLT. */
const char *plt_stub_at(Elf *elf, const symbol_table_t *symbols, uint64_t address);

/* Where the function at `address` goes, if all that it does is jump; or 0. */
uint64_t jump_target(Elf *elf, uint64_t address);

#endif
