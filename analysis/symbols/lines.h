/* From an address to functions and source lines, through DWARF. The texts last until lines_close(). */
#ifndef TT_ANALYSIS_SYMBOLS_LINES_H
#define TT_ANALYSIS_SYMBOLS_LINES_H

#include "analysis/symbols/place.h"

#include <elfutils/libdw.h>

typedef struct lines lines_t;

/* NULL if it describes no code. */
lines_t *lines_open(Dwarf *dwarf);
void lines_close(lines_t *lines);

bool lines_cover(const lines_t *lines, uint64_t address);

/* Appends where the instruction at `address` is. Code in assembly has a line but no function. */
void lines_of_instruction(lines_t *lines, uint64_t address, places_t *places);

/* Appends where the function that starts at `address` is defined. If that is a library's template that only runs
 * a function of the program, as a std::thread's is, it is that function instead. */
void lines_of_function(lines_t *lines, uint64_t address, places_t *places);

/* Moves `place` to the first statement at `address`, where several can begin. */
void lines_of_first_statement(lines_t *lines, uint64_t address, place_t *place);

#endif
