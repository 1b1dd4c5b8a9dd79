/* Each number is turned into digits once, in a register, and stored into both lines. Texts are copied in whole blocks,
 * which overshoots; the next field overwrites the excess. */
#include "daemon/encode/encode.h"

#include <stdio.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define MEMO_DIGITS 16 /* the most that a tid has, or a number without its last four */
#define CORE_MEMOS 8
#define E4 10000u
#define E8 UINT64_C(100000000)
#define ASCII_ZEROS UINT64_C(0x3030303030303030)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are laid out for little-endian stores");

/* `csv` and `json` are constants in each copy of the loop, so a format that is left out costs nothing. */
typedef struct {
    bool csv, json;
    char *c, *j;
} pen_t;

/* Up to eight digits, the first in the lowest byte. */
typedef struct {
    uint64_t text;
    uint64_t length;
} digits_t;

/* A number that tends to repeat from line to line. */
typedef struct {
    uint64_t value, length;
    char text[MEMO_DIGITS + 8];
} memo_t;

typedef struct {
    char csv[32], json[48];
    uint32_t csv_length, json_length;
} opening_t;

#define JSON_OPENING(text) "{\"type\":\"" text "\""
#define OPENING(constant, number, text, detail, has_arg)                                                               \
    [constant] = {text ",", JSON_OPENING(text), sizeof(text), sizeof JSON_OPENING(text) - 1},
static const opening_t openings[TT_TYPE_LIMIT] = {TT_EVENT_TYPES_(OPENING)};

/* The four digits of each number below 10^4, as values rather than letters. Two look-ups beat any arithmetic. */
static uint32_t quads[E4];

static __attribute__((constructor)) void fill_quads(void)
{
    for (uint32_t i = 0; i < E4; i++)
        quads[i] = i / 1000 | i / 100 % 10 << 8 | i / 10 % 10 << 16 | i % 10 << 24;
}

INLINE uint64_t eight_digits(uint64_t value)
{
    const uint32_t high = (uint32_t)value / E4;
    return quads[high] | (uint64_t)quads[(uint32_t)value - high * E4] << 32;
}

/* Of a value from 1 to 10^8 - 1. */
INLINE digits_t short_digits(uint64_t value)
{
    const uint64_t digits = eight_digits(value);
    const uint64_t leading_bits = (uint64_t)__builtin_ctzll(digits) & 56;
    return (digits_t){(digits | ASCII_ZEROS) >> leading_bits, 8 - leading_bits / 8};
}

/* Of a value below 10^4. */
INLINE digits_t tiny_digits(uint64_t value)
{
    const uint32_t leading_bits = (uint32_t)__builtin_ctz(quads[value] | 1u << 24) & 24;
    return (digits_t){(quads[value] | (uint32_t)ASCII_ZEROS) >> leading_bits, 4 - leading_bits / 8};
}

INLINE void put_digits(pen_t *pen, digits_t digits)
{
    if (pen->csv) {
        memcpy(pen->c, &digits.text, sizeof digits.text);
        pen->c += digits.length;
    }
    if (pen->json) {
        memcpy(pen->j, &digits.text, sizeof digits.text);
        pen->j += digits.length;
    }
}

INLINE void put_padded(pen_t *pen, uint64_t value)
{
    put_digits(pen, (digits_t){eight_digits(value) | ASCII_ZEROS, 8});
}

INLINE void put_number(pen_t *pen, uint64_t value)
{
    if (__builtin_expect(value < E8, 1)) {
        put_digits(pen, value < E4 ? tiny_digits(value) : short_digits(value));
        return;
    }
    const uint64_t high = value / E8;
    put_digits(pen, short_digits(high < E8 ? high : high / E8));
    if (high >= E8)
        put_padded(pen, high % E8);
    put_padded(pen, value - high * E8);
}

/* Of a value from 1 up. */
INLINE void put_repeating(pen_t *pen, memo_t *memo, uint64_t value)
{
    if (__builtin_expect(value != memo->value, 0)) {
        pen_t own = {.csv = true, .c = memo->text};
        put_number(&own, value);
        memo->value = value;
        memo->length = (uint64_t)(own.c - memo->text);
    }
    if (pen->csv)
        pen->c = (char *)memcpy(pen->c, memo->text, MEMO_DIGITS) + memo->length;
    if (pen->json)
        pen->j = (char *)memcpy(pen->j, memo->text, MEMO_DIGITS) + memo->length;
}

/* For a number of which only the last four digits tend to change. */
INLINE void put_rising(pen_t *pen, memo_t *memo, uint64_t value)
{
    const uint64_t high = value / E4;
    if (__builtin_expect(high == 0, 0)) {
        put_digits(pen, tiny_digits(value));
        return;
    }
    put_repeating(pen, memo, high);
    put_digits(pen, (digits_t){quads[value - high * E4] | (uint32_t)ASCII_ZEROS, 4});
}

#define PUT_KEY(pen, key) put_key(pen, (const char[8]){",\"" key "\":"}, sizeof(key) + 3)

INLINE void put_key(pen_t *pen, const char text[8], size_t length)
{
    if (pen->json) {
        memcpy(pen->j, text, 8);
        pen->j += length;
    }
}

INLINE void next_cell(pen_t *pen)
{
    if (pen->csv)
        *pen->c++ = ',';
}

INLINE char *copy_text(char *out, const char *text, uint32_t length)
{
    memcpy(out, text, 32);
    if (__builtin_expect(length > 32, 0))
        for (uint32_t at = 32; at < length; at += 32)
            memcpy(out + at, text + at, 32);
    return out + length;
}

INLINE void put_label(pen_t *pen, const label_t *label)
{
    if (label && pen->csv)
        pen->c = copy_text(pen->c, label->csv, label->csv_length);
    if (label && pen->json)
        pen->j = copy_text(pen->j, label->json, label->json_length);
    next_cell(pen);
}

INLINE void put_opening(pen_t *pen, const opening_t *opening)
{
    if (pen->csv) {
        memcpy(pen->c, opening->csv, sizeof opening->csv);
        pen->c += opening->csv_length;
    }
    if (pen->json) {
        memcpy(pen->j, opening->json, sizeof opening->json);
        pen->j += opening->json_length;
    }
}

typedef struct {
    memo_t ts;
    struct {
        memo_t seq, tid;
    } cores[CORE_MEMOS];
    uint32_t counters;
    uint32_t key_length[TT_MAX_COUNTERS];
    char key[TT_MAX_COUNTERS][COUNTER_NAME_BYTES + 32];
} context_t;

INLINE void put_place(pen_t *pen, context_t *context, const event_t *event)
{
    const uint64_t core = event->core;
    if (__builtin_expect(core != EVENT_NO_CORE, 1)) {
        PUT_KEY(pen, "core");
        put_digits(pen, core < 10 ? (digits_t){'0' + core, 1} : short_digits(core));
    }
    next_cell(pen);
    if (__builtin_expect(event_has_seq(event) && core != EVENT_NO_CORE, 1)) {
        PUT_KEY(pen, "seq");
        put_rising(pen, &context->cores[core % CORE_MEMOS].seq, event->seq);
    }
    next_cell(pen);
    PUT_KEY(pen, "ts");
    put_rising(pen, &context->ts, event->ts);
    next_cell(pen);
    if (__builtin_expect(event->tid, 1)) {
        PUT_KEY(pen, "tid");
        put_repeating(pen, &context->cores[core % CORE_MEMOS].tid, event->tid);
    }
    next_cell(pen);
}

INLINE void put_line(pen_t *pen, context_t *context, const event_t *event)
{
    put_opening(pen, &openings[event->type]);
    put_place(pen, context, event);
    if (event->vp) {
        PUT_KEY(pen, "vp");
        put_number(pen, event->vp);
    }
    next_cell(pen);
    if (event->vp && event->unit != TT_NO_UNIT) {
        PUT_KEY(pen, "unit");
        put_number(pen, event->unit);
    }
    next_cell(pen);
    put_label(pen, event->name);
    put_label(pen, event->site);
    if (event_has_arg(event)) {
        PUT_KEY(pen, "arg");
        put_number(pen, event->arg);
    }
    for (uint32_t i = 0; __builtin_expect(i < context->counters, 0); i++) {
        next_cell(pen);
        if (!(event->measured >> i & 1))
            continue;
        if (pen->json)
            pen->j = copy_text(pen->j, context->key[i], context->key_length[i]);
        put_number(pen, event->counters[i]);
    }
    if (pen->csv)
        *pen->c++ = '\n';
    if (pen->json)
        pen->j = mempcpy(pen->j, "}\n", 2);
}

INLINE void put_lines(bool csv, bool json, context_t *context, const event_t *events, size_t count, output_t *output,
                      const char **json_lines)
{
    pen_t pen = {csv, json, output->at[TT_FORMAT_CSV], output->at[TT_FORMAT_JSONL]};
    for (size_t i = 0; i < count; i++) {
        if (json && json_lines)
            json_lines[i] = pen.j;
        put_line(&pen, context, &events[i]);
    }
    if (json && json_lines)
        json_lines[count] = pen.j;
    *output = (output_t){{pen.c, pen.j}};
}

void encode_events(const columns_t *columns, const event_t *events, size_t count, output_t *output,
                   const char **json_lines)
{
    static context_t context; /* no memo is ever asked for 0 */
    context.counters = columns->count;
    for (uint32_t i = 0; i < columns->count; i++) {
        char *const key = context.key[i];
        context.key_length[i] = (uint32_t)(stpcpy(stpcpy(stpcpy(key, ",\""), columns->name[i]), "\":") - key);
    }
    const bool csv = output->at[TT_FORMAT_CSV], json = output->at[TT_FORMAT_JSONL];
    if (csv && json)
        put_lines(true, true, &context, events, count, output, json_lines);
    else if (csv)
        put_lines(true, false, &context, events, count, output, json_lines);
    else if (json)
        put_lines(false, true, &context, events, count, output, json_lines);
}

char *encode_csv_heading(const columns_t *columns, char *out)
{
    for (uint32_t i = 0; i < TT_COLUMN_COUNT + columns->count; i++)
        out += sprintf(out, "%s,", i < TT_COLUMN_COUNT ? tt_columns[i].heading : columns->name[i - TT_COLUMN_COUNT]);
    out[-1] = '\n';
    return out;
}
