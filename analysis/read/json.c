/* Not cJSON, which rounds integers above 2^53 and is many times too slow; it only undoes escapes. */
#include "analysis/read/json.h"

typedef struct {
    json_t *json;
    cursor_t *cursor;
    const char *at;
    uint64_t lines;
} scan_t;

static void skip_space(scan_t *scan)
{
    for (; *scan->at == ' ' || *scan->at == '\n' || *scan->at == '\r' || *scan->at == '\t'; scan->at++)
        scan->lines += *scan->at == '\n';
}

static decode_t expected(const scan_t *scan, const char *what)
{
    if (scan->at >= scan->cursor->end)
        return DECODE_PARTIAL;
    const size_t length = strcspn(scan->at, "\r\n");
    return cursor_fail(scan->cursor, "not valid JSON: expected %s, but found %s", what,
                       length || !*scan->at ? excerpt((text_t){scan->at, length ? length : 1}).text : "the line's end");
}

/* From its opening quote. A text with escapes is kept under `holder`. */
static decode_t scan_string(scan_t *scan, field_t holder, text_t *text)
{
    const char *const quote = scan->at++;
    bool escaped = false;
    while (*(scan->at = scan_plain_text(scan->at, '\\')) == '\\') {
        scan->at += scan->at[1] ? 2 : 1;
        escaped = true;
    }
    if (*scan->at != '"')
        return expected(scan, "a closing quote");
    *text = (text_t){quote + 1, (size_t)(scan->at++ - quote - 1)};
    if (!escaped)
        return DECODE_ROW;
    cJSON **const held = &scan->json->unescaped[holder];
    cJSON_Delete(*held);
    if (!(*held = cJSON_ParseWithLength(quote, text->length + 2)))
        return cursor_fail(scan->cursor, "not valid JSON: %s has a bad escape", excerpt(*text).text);
    *text = text_of((*held)->valuestring);
    return DECODE_ROW;
}

static decode_t skip_nested(scan_t *scan)
{
    size_t depth = 0;
    do {
        text_t ignored;
        const char c = *scan->at;
        if (c == '"') {
            const decode_t result = scan_string(scan, FIELD_IGNORED, &ignored);
            if (result != DECODE_ROW)
                return result;
            continue;
        }
        if (!c)
            return expected(scan, "a closing bracket");
        depth += (size_t)((c == '{' || c == '[') - (c == '}' || c == ']'));
        scan->lines += *scan->at++ == '\n';
    } while (depth);
    return DECODE_ROW;
}

static decode_t scan_value(scan_t *scan, field_t field, event_row_t *row)
{
    text_t text = {scan->at, 0};
    if (*scan->at == '"') {
        const decode_t result = scan_string(scan, field, &text);
        if (result != DECODE_ROW)
            return result;
    } else if (*scan->at == '{' || *scan->at == '[') {
        return field == FIELD_IGNORED ? skip_nested(scan) : expected(scan, "a number or a text");
    } else {
        uint64_t value;
        const char *const stop = scan_digits(scan->at, &value);
        if (stop != scan->at && (*stop == ',' || *stop == '}') && field_is_number(field)) {
            row_set_number(row, field, value);
            scan->at = stop;
            return DECODE_ROW;
        }
        scan->at += text.length = strcspn(scan->at, ",{}\" \t\r\n");
        if (text.length == 0 || scan->at >= scan->cursor->end)
            return expected(scan, "a value");
        if (text_is_word(text, "null"))
            return DECODE_ROW;
    }
    return row_set(row, field, text, scan->cursor) ? DECODE_ROW : DECODE_BAD;
}

/* Keys nearly always come in the order of the line before. */
static uint32_t key_after(json_t *json, catalog_t *catalog, uint32_t previous, text_t text)
{
    const uint32_t guess = json->keys.items[previous].next;
    const interned_t *const guessed = guess ? &json->spellings.texts.items[guess - 1] : NULL;
    if (guessed && guessed->length == text.length && memcmp(guessed->text, text.start, text.length) == 0)
        return guess;
    const uint32_t key = intern(&json->spellings, text.start, text.length);
    if (key == json->keys.count)
        VECTOR_PUSH(&json->keys, (json_key_t){.field = field_named(catalog, text)});
    return json->keys.items[previous].next = key;
}

static decode_t scan_members(scan_t *scan, event_row_t *row)
{
    uint32_t key = 0;
    for (skip_space(scan); *scan->at != '}'; skip_space(scan)) {
        text_t spelling = {scan->at, 0};
        decode_t result = *scan->at == '"' ? scan_string(scan, FIELD_IGNORED, &spelling) : expected(scan, "a key");
        if (result != DECODE_ROW)
            return result;
        key = key_after(scan->json, scan->cursor->catalog, key, spelling);
        skip_space(scan);
        if (*scan->at != ':')
            return expected(scan, "a colon");
        scan->at++;
        skip_space(scan);
        if ((result = scan_value(scan, scan->json->keys.items[key].field, row)) != DECODE_ROW)
            return result;
        skip_space(scan);
        if (*scan->at != ',' && *scan->at != '}')
            return expected(scan, "a comma or a closing brace");
        scan->at += *scan->at == ',';
    }
    scan->at++;
    return DECODE_ROW;
}

static bool is_between_objects(char c)
{
    return c == '\n' || (c != '{' && c && strchr(" \t\r,[]", c));
}

decode_t json_decode(json_t *json, cursor_t *cursor, event_row_t *row)
{
    if (json->keys.count == 0)
        VECTOR_PUSH(&json->keys, (json_key_t){.field = FIELD_IGNORED});
    for (; is_between_objects(*cursor->at); cursor->at++)
        cursor->line += *cursor->at == '\n';
    scan_t scan = {json, cursor, cursor->at, 0};
    if (*scan.at != '{')
        return expected(&scan, "an event in braces");
    scan.at++;
    row_clear(row);
    const decode_t result = scan_members(&scan, row);
    if (result == DECODE_ROW) {
        row->object = (text_t){cursor->at, (size_t)(scan.at - cursor->at)};
        row->line = cursor->line;
        cursor->at = scan.at;
        cursor->line += scan.lines;
    }
    return result;
}

void json_free(json_t *json)
{
    for (size_t field = 0; field <= FIELD_IGNORED; field++)
        cJSON_Delete(json->unescaped[field]);
    intern_free(&json->spellings);
    VECTOR_FREE(&json->keys);
}
