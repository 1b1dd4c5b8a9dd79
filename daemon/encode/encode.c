/* Each number is turned into digits once, in a register, and stored into both lines. Texts are copied in whole blocks,
 * which overshoots; the next field overwrites the excess. */
#include "daemon/encode/encode.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define PHRASE_STEP 16
#define CORE_MEMOS 128
#define NO_MEMO UINT64_MAX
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

/* A ready-made piece of a line. */
typedef struct {
    char csv[2 * PHRASE_STEP], json[3 * PHRASE_STEP];
    uint32_t csv_length, json_length;
} phrase_t;

/* A phrase that tends to repeat from line to line, and the number that it was made for. */
typedef struct {
    phrase_t phrase;
    uint64_t value;
} memo_t;

#define JSON_OPENING(text) "{\"type\":\"" text "\""
#define OPENING(constant, number, text, family, detail, has_arg)                                                       \
    [constant] = {text ",", JSON_OPENING(text), sizeof(text), sizeof JSON_OPENING(text) - 1},
static const phrase_t openings[TT_TYPE_LIMIT] = {TT_EVENT_TYPES_(OPENING)};

/* The four digits of each number below 10^4, as values rather than letters. Two look-ups beat any arithmetic.
 * Constant once main() begins. */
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

INLINE char *copy_phrase(char *out, const char *text, uint32_t length, uint32_t usual)
{
    memcpy(out, text, usual);
    if (__builtin_expect(length > usual, 0))
        memcpy(out + usual, text + usual, PHRASE_STEP);
    return out + length;
}

/* `json_usual` is two steps, or one for a phrase that is never longer than two. */
INLINE void put_phrase(pen_t *pen, const phrase_t *phrase, uint32_t json_usual)
{
    if (pen->csv)
        pen->c = copy_phrase(pen->c, phrase->csv, phrase->csv_length, PHRASE_STEP);
    if (pen->json)
        pen->j = copy_phrase(pen->j, phrase->json, phrase->json_length, json_usual);
}

/* Of `seq` and `ts`, only the last four digits tend to change. The rest are in the phrase before them. */
INLINE void put_last_four(pen_t *pen, uint64_t value)
{
    put_digits(pen, __builtin_expect(value >= E4, 1) ? (digits_t){quads[value % E4] | (uint32_t)ASCII_ZEROS, 4}
                                                     : tiny_digits(value));
}

typedef enum { BEFORE_SEQ, BEFORE_TS, WHOLE_TID } memo_kind_t;

static __attribute__((noinline)) void make_memo(memo_t *memo, memo_kind_t kind, uint64_t core, uint64_t value)
{
    pen_t pen = {true, true, memo->phrase.csv, memo->phrase.json};
    if (kind == BEFORE_SEQ) {
        PUT_KEY(&pen, "core");
        put_number(&pen, core);
    }
    next_cell(&pen);
    if (kind == BEFORE_SEQ)
        PUT_KEY(&pen, "seq");
    else if (kind == BEFORE_TS)
        PUT_KEY(&pen, "ts");
    else if (value)
        PUT_KEY(&pen, "tid");
    if (value)
        put_number(&pen, value);
    if (kind == WHOLE_TID)
        next_cell(&pen);
    memo->phrase.csv_length = (uint32_t)(pen.c - memo->phrase.csv);
    memo->phrase.json_length = (uint32_t)(pen.j - memo->phrase.json);
    memo->value = value;
}

INLINE void put_memo(pen_t *pen, memo_t *memo, memo_kind_t kind, uint64_t core, uint64_t value)
{
    if (__builtin_expect(memo->value != value, 0))
        make_memo(memo, kind, core, value);
    put_phrase(pen, &memo->phrase, kind == BEFORE_SEQ ? 2 * PHRASE_STEP : PHRASE_STEP);
}

typedef struct {
    memo_t seq, tid;
    uint64_t core;
} core_memos_t;

struct encoder {
    memo_t ts;
    core_memos_t cores[CORE_MEMOS];
    uint32_t counters;
    uint32_t key_length[TT_MAX_COUNTERS];
    char key[TT_MAX_COUNTERS][COUNTER_NAME_BYTES + 32];
};

INLINE void put_place(pen_t *pen, encoder_t *encoder, const event_t *event)
{
    const uint64_t core = event->core, seq = event->seq, ts = event->ts;
    core_memos_t *const memos = &encoder->cores[core % CORE_MEMOS];
    if (__builtin_expect(event_has_seq(event) && core != EVENT_NO_CORE, 1)) {
        if (__builtin_expect(memos->core != core, 0)) {
            memos->core = core;
            memos->seq.value = NO_MEMO;
        }
        put_memo(pen, &memos->seq, BEFORE_SEQ, core, seq / E4);
        put_last_four(pen, seq);
    } else {
        if (core != EVENT_NO_CORE) {
            PUT_KEY(pen, "core");
            put_number(pen, core);
        }
        next_cell(pen);
    }
    put_memo(pen, &encoder->ts, BEFORE_TS, core, ts / E4);
    put_last_four(pen, ts);
    put_memo(pen, &memos->tid, WHOLE_TID, core, event->tid);
}

INLINE void put_line(pen_t *pen, encoder_t *encoder, const event_t *event)
{
    put_phrase(pen, &openings[event->type], 2 * PHRASE_STEP);
    put_place(pen, encoder, event);
    if (event->vp) {
        PUT_KEY(pen, "vp");
        put_number(pen, event->vp);
    }
    next_cell(pen);
    if ((event->vp || event->type == TT_FRAME) && event->unit != TT_NO_UNIT) {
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
    for (uint32_t i = 0; __builtin_expect(i < encoder->counters, 0); i++) {
        next_cell(pen);
        if (!(event->measured >> i & 1))
            continue;
        if (pen->json)
            pen->j = copy_text(pen->j, encoder->key[i], encoder->key_length[i]);
        put_number(pen, event->counters[i]);
    }
    if (pen->csv)
        *pen->c++ = '\n';
    if (pen->json)
        pen->j = mempcpy(pen->j, "}\n", 2);
}

INLINE void put_lines(bool csv, bool json, encoder_t *encoder, const event_t *events, size_t count, output_t *output,
                      const char **json_lines)
{
    pen_t pen = {csv, json, output->at[TT_FORMAT_CSV], output->at[TT_FORMAT_JSONL]};
    for (size_t i = 0; i < count; i++) {
        if (json && json_lines)
            json_lines[i] = pen.j;
        put_line(&pen, encoder, &events[i]);
    }
    if (json && json_lines)
        json_lines[count] = pen.j;
    *output = (output_t){{pen.c, pen.j}};
}

encoder_t *encoder_new(void)
{
    encoder_t *const encoder = xcalloc(1, sizeof *encoder);
    encoder->ts.value = NO_MEMO;
    for (size_t i = 0; i < CORE_MEMOS; i++)
        encoder->cores[i].seq.value = encoder->cores[i].tid.value = NO_MEMO;
    return encoder;
}

void encode_events(encoder_t *encoder, const columns_t *columns, const event_t *events, size_t count, output_t *output,
                   const char **json_lines)
{
    encoder->counters = columns->count;
    for (uint32_t i = 0; i < columns->count; i++) {
        char *const key = encoder->key[i];
        encoder->key_length[i] = (uint32_t)(stpcpy(stpcpy(stpcpy(key, ",\""), columns->name[i]), "\":") - key);
    }
    const bool csv = output->at[TT_FORMAT_CSV], json = output->at[TT_FORMAT_JSONL];
    if (csv && json)
        put_lines(true, true, encoder, events, count, output, json_lines);
    else if (csv)
        put_lines(true, false, encoder, events, count, output, json_lines);
    else if (json)
        put_lines(false, true, encoder, events, count, output, json_lines);
}

char *encode_csv_heading(const columns_t *columns, char *out)
{
    for (uint32_t i = 0; i < TT_COLUMN_COUNT + columns->count; i++)
        out += sprintf(out, "%s,", i < TT_COLUMN_COUNT ? tt_columns[i].heading : columns->name[i - TT_COLUMN_COUNT]);
    out[-1] = '\n';
    return out;
}
