/* Looks at the machine code before an address, by the binary's architecture, which need not be ours. */
#ifndef TT_ANALYSIS_SYMBOLS_CALLS_H
#define TT_ANALYSIS_SYMBOLS_CALLS_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether a function that ends at `address` may end in a call that records its site. True if in doubt, as for NULL. */
bool may_be_return_address(Elf *elf, uint64_t address);

#endif
