#include "daemon/encode/text.h"

#include "base/alloc.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* The length of the printable character at `at`, or 0. */
static size_t character_length(const unsigned char *at, size_t left)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000}; /* below 0xa0 are the C1 controls */
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    const size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    if (length == 0 || length > left)
        return 0;
    uint32_t code = *at & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fu);
    }
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static char *escape(const char *bytes, size_t length, const char *backslash)
{
    char *const text = xcalloc(1, 5 * length + 1);
    char *out = text;
    for (size_t at = 0; at < length;) {
        const size_t good = character_length((const unsigned char *)bytes + at, length - at);
        if (good)
            out = mempcpy(out, bytes + at, good);
        else
            out += sprintf(out, "%sx%02x", backslash, (unsigned char)bytes[at]);
        at += good ? good : 1;
    }
    return text;
}

char *text_printable(const char *bytes, size_t length)
{
    return escape(bytes, length, "\\");
}

char *text_valid_json(const char *line)
{
    return escape(line, strlen(line), "\\\\");
}

static char *put_json(char *out, const char *key, const char *plain)
{
    out += sprintf(out, ",\"%s\":\"", key);
    for (; *plain; plain++) {
        if (*plain == '"' || *plain == '\\')
            *out++ = '\\';
        *out++ = *plain;
    }
    *out++ = '"';
    return out;
}

static char *put_csv(char *out, const char *plain)
{
    const bool quoted = strpbrk(plain, ",\"") != NULL;
    if (quoted)
        *out++ = '"';
    if (*plain && strchr("=+-@'", *plain))
        *out++ = '\'';
    for (; *plain; plain++) {
        if (*plain == '"')
            *out++ = '"';
        *out++ = *plain;
    }
    if (quoted)
        *out++ = '"';
    return out;
}

label_t *label_new(const char *key, const char *plain)
{
    const size_t length = strlen(plain);
    label_t *const label = xcalloc(1, sizeof *label + 5 * length + strlen(key) + 16 + TEXT_SLACK);
    static _Atomic uint64_t made;
    label->serial = ++made;
    label->plain = (char *)(label + 1);
    char *const json = stpcpy((char *)(label + 1), plain) + 1;
    char *const csv = put_json(json, key, plain) + 1;
    label->json = json;
    label->json_length = (uint32_t)(csv - 1 - json);
    label->csv = csv;
    label->csv_length = (uint32_t)(put_csv(csv, plain) - csv);
    return label;
}
