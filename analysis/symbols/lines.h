/* From an address to a function and a source line, through DWARF. */
#ifndef TT_ANALYSIS_SYMBOLS_LINES_H
#define TT_ANALYSIS_SYMBOLS_LINES_H

#include <libelf.h>
#include <stdint.h>

/* The texts are the caller's to free; NULL when unknown. There is a file only with a line. */
typedef struct {
    char *function, *file;
    uint32_t line;
} place_t;

typedef struct lines lines_t;

/* NULL if the file describes no code. */
lines_t *lines_open(Elf *elf);
void lines_close(lines_t *lines);

/* Where the instruction at `address` is in the user's source, looking out of inlined wrappers. */
place_t lines_of_instruction(lines_t *lines, uint64_t address);

/* Where the function that starts at `address` is defined. */
place_t lines_of_function(lines_t *lines, uint64_t address);

#endif
