/* Pieces of a line, and scanners that load eight bytes at a time, so need padding after the data. */
#ifndef TT_ANALYSIS_READ_TEXT_H
#define TT_ANALYSIS_READ_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the scanners take a word's low byte as its first");

typedef struct {
    const char *start;
    size_t length;
} text_t;

static inline text_t text_of(const char *text)
{
    return (text_t){text, strlen(text)};
}

text_t text_trim(text_t text);

/* In any letter case. */
bool text_is_word(text_t text, const char *word);

/* A copy, to be freed, with control bytes and invalid UTF-8 as \xNN. */
char *text_printable(text_t text);

/* The start of a text, in quotes, for a message. */
typedef struct {
    char text[200];
} excerpt_t;
excerpt_t excerpt(text_t text);

static inline uint64_t load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Reads up to 8 digits; with none, the value is rubbish. */
static inline const char *scan_word_of_digits(const char *at, uint64_t *value)
{
    uint64_t word = load_word(at) ^ UINT64_C(0x3030303030303030);
    const uint64_t others = ((word + UINT64_C(0x7676767676767676)) | word) & UINT64_C(0x8080808080808080);
    const unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    word <<= (64 - 8 * count) & 63;
    word = (word * 2561 >> 8 & UINT64_C(0x00ff00ff00ff00ff)) * 6553601 >> 16 & UINT64_C(0x0000ffff0000ffff);
    *value = word * UINT64_C(42949672960001) >> 32;
    return at + count;
}

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Reads up to 16 digits and returns their end, so the caller sees a 17th as a stray character. */
static inline const char *scan_digits(const char *at, uint64_t *value)
{
    static const uint64_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const char *end = scan_word_of_digits(at, value);
    if (end == at + 8 && is_digit(*end)) {
        uint64_t rest;
        end = scan_word_of_digits(end, &rest);
        *value = *value * powers[end - at - 8] + rest;
    }
    return end;
}

/* Up to the first separator, quote or control byte, eight bytes at a time. */
static inline const char *scan_plain_text(const char *at, char separator)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (;; at += sizeof(uint64_t)) {
        const uint64_t word = load_word(at);
        const uint64_t separators = word ^ ones * (uint8_t)separator, quotes = word ^ ones * '"';
        const uint64_t stops = (((separators - ones) | (quotes - ones) | (word - ones * ' ')) & ~word) & ones * 0x80;
        if (stops)
            return at + __builtin_ctzll(stops) / 8;
    }
}

#endif
