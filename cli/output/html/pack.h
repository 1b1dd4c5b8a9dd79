/* Writes the page's large tables as text, which script/data.js reads back.
 *
 * A table is its column names and then its numbers, row by row, at five bits a character: '0' + bits, or '_' + bits
 * when more follow. Texts are numbers too, in one list for the whole page.
 */
#ifndef TT_CLI_OUTPUT_HTML_PACK_H
#define TT_CLI_OUTPUT_HTML_PACK_H

#include "analysis/summary/summary.h"
#include "base/intern.h"

typedef struct {
    const summary_t *summary;
    input_t *input;
    labels_t *labels;
    VECTOR(char) cells;
    size_t cell_count;
    uint64_t start; /* of the last row */
    intern_t texts;
    size_t text_bytes;
} pack_t;

void pack_number(pack_t *pack, uint64_t number);

/* The columns `start` and `end`. */
void pack_times(pack_t *pack, uint64_t start, uint64_t end);

/* Two columns, NAME_high and NAME, since JavaScript's numbers have 53 bits. */
void pack_wide(pack_t *pack, uint64_t number);

/* 0 for "" and for NULL. */
uint32_t pack_text_number(pack_t *pack, const char *text);
void pack_text(pack_t *pack, const char *text);

/* The columns `name` and `place`: the call and its line in the program's own code. */
void pack_label(pack_t *pack, uint32_t label);

/* Makes a table of what was packed since the last. `columns` are separated by spaces. */
void pack_table(pack_t *pack, cJSON *parent, const char *key, const char *columns);

/* Adds the texts, and frees the pack. */
void pack_finish(pack_t *pack, cJSON *root);

#endif
