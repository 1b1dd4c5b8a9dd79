#include "analysis/read/text.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

excerpt_t excerpt(text_t text)
{
    enum { SHOWN = 40 };
    char *const clean = text_printable((text_t){text.start, text.length < SHOWN ? text.length : SHOWN});
    excerpt_t shown;
    snprintf(shown.text, sizeof shown.text, "'%s%s'", clean, text.length > SHOWN ? "..." : "");
    free(clean);
    return shown;
}

text_t text_trim(text_t text)
{
    while (text.length && isspace((unsigned char)text.start[0]))
        text.start++, text.length--;
    while (text.length && isspace((unsigned char)text.start[text.length - 1]))
        text.length--;
    return text;
}

bool text_is_word(text_t text, const char *word)
{
    return strlen(word) == text.length && strncasecmp(text.start, word, text.length) == 0;
}

/* The length of the printable character at `at`, or 0. */
static size_t character_length(const uint8_t *at, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    const size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    if (length == 0 || length > left)
        return 0;
    uint32_t code = *at & 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fu);
    }
    return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

char *text_printable(text_t text)
{
    char *const clean = xcalloc(text.length + 1, sizeof "\\xNN");
    char *out = clean;
    for (size_t at = 0; at < text.length;) {
        const size_t length = character_length((const uint8_t *)text.start + at, text.length - at);
        out = length ? mempcpy(out, text.start + at, length) : out + sprintf(out, "\\x%02x", (uint8_t)text.start[at]);
        at += length ? length : 1;
    }
    return clean;
}
