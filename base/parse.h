/* Values as people type them, in variables and flags. Letter case and spaces never matter. Signal-safe. */
#ifndef TT_BASE_PARSE_H
#define TT_BASE_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies text in lower case without its white space. False if it does not fit. */
bool tt_parse_squeeze(const char *text, char *out, size_t size);

/* The index of text among `words`, or -1. */
int tt_parse_choice(const char *text, const char *const *words, size_t count);

/* A whole decimal number. */
bool tt_parse_count(const char *text, uint64_t *value);

/* "5", "3-7", "100-", ">=100", "<8": the least and the most that it allows. */
bool tt_parse_range(const char *text, uint64_t *least, uint64_t *most);

/* "4096", "64K", "1.5 GiB": powers of 1,024. */
bool tt_parse_size(const char *text, uint64_t *bytes);

/* "250ms", "1.5s", "2h"; also ns, us, m or min, and d. A bare number is seconds. */
bool tt_parse_duration(const char *text, uint64_t *ns);

#endif
