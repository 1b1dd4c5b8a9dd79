/* Making a program's bytes safe to print. */
#ifndef TT_DAEMON_TEXT_H
#define TT_DAEMON_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* An encoder may read and write this far past a text's end. */
#define TEXT_SLACK 64u

/* A name or site, ready for both formats. */
typedef struct {
    const char *json; /* the comma, the key and the value */
    const char *csv;
    uint32_t json_length, csv_length;
    const char *plain; /* as a reader gets it back */
    uint64_t serial;   /* tells it from an earlier one at its address */
    uint64_t key;      /* a name's id or a site, as the segment has it; 0 for one of our own */
} label_t;

/* The initialiser of a `name` that is a short literal and needs no quoting. */
#define LABEL_OF_WORD(word)                                                                                            \
    {                                                                                                                  \
        (const char[TEXT_SLACK]){",\"name\":\"" word "\""}, (const char[TEXT_SLACK]){word}, sizeof(word) + 9,          \
            sizeof(word) - 1, word, 0, 0                                                                               \
    }

/* A copy to free, with control bytes and invalid UTF-8 as \xNN. */
char *text_printable(const char *bytes, size_t length);

/* The same for one line of JSON, whose texts then read as text_printable() gives them, bar what JSON had escaped. */
char *text_valid_json(const char *line);

/* To free. `plain` is printable already. */
label_t *label_new(const char *key, const char *plain);

#endif
