/* The bounds of functions by their unwind tables, which stripping leaves. */
#ifndef TT_ANALYSIS_SYMBOLS_EH_FRAME_H
#define TT_ANALYSIS_SYMBOLS_EH_FRAME_H

#include "analysis/symbols/ranges.h"

#include <libelf.h>

/* Sorted. */
ranges_t eh_frame_functions(Elf *elf);

#endif
