#include "base/parse.h"

#include <string.h>

typedef struct {
    const char *suffix;
    uint64_t factor;
} unit_t;

#define KIB(power) (UINT64_C(1) << (10 * (power)))
#define SECONDS(count) (UINT64_C(1000000000) * (count))

bool tt_parse_squeeze(const char *text, char *out, size_t size)
{
    size_t used = 0;
    for (; *text; text++) {
        if (strchr(" \t\r\n", *text))
            continue;
        if (used + 1 >= size)
            return false;
        out[used++] = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    }
    out[used] = '\0';
    return true;
}

int tt_parse_choice(const char *text, const char *const *words, size_t count)
{
    char word[64];
    if (!tt_parse_squeeze(text, word, sizeof word))
        return -1;
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, words[i]) == 0)
            return (int)i;
    return -1;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool parse_scaled(const char *text, const unit_t *units, uint64_t *value)
{
    char word[32];
    if (!tt_parse_squeeze(text, word, sizeof word))
        return false;
    unsigned __int128 digits = 0, divisor = 1, product = 0;
    const char *at = word;
    for (; is_digit(*at); at++)
        digits = digits * 10 + (unsigned)(*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at); at++, divisor *= 10)
            digits = digits * 10 + (unsigned)(*at - '0');
    if (at == word || (at == word + 1 && word[0] == '.'))
        return false;
    for (; units->suffix; units++) {
        if (strcmp(at, units->suffix) != 0)
            continue;
        if (__builtin_mul_overflow(digits, units->factor, &product) || product / divisor > UINT64_MAX)
            return false;
        *value = (uint64_t)(product / divisor);
        return true;
    }
    return false;
}

bool tt_parse_count(const char *text, uint64_t *value)
{
    static const unit_t units[] = {{"", 1}, {NULL, 0}};
    return !strchr(text, '.') && parse_scaled(text, units, value);
}

bool tt_parse_range(const char *text, uint64_t *least, uint64_t *most)
{
    char word[64];
    if (!tt_parse_squeeze(text, word, sizeof word))
        return false;
    *least = 0;
    *most = UINT64_MAX;
    if (word[0] == '>')
        return word[1] == '=' ? tt_parse_count(word + 2, least) : tt_parse_count(word + 1, least) && ++*least != 0;
    if (word[0] == '<')
        return word[1] == '=' ? tt_parse_count(word + 2, most) : tt_parse_count(word + 1, most) && (*most)-- != 0;
    char *const dash = strchr(word, '-');
    if (!dash)
        return tt_parse_count(word, least) && tt_parse_count(word, most);
    *dash = '\0';
    return tt_parse_count(word, least) && (!dash[1] || tt_parse_count(dash + 1, most)) && *least <= *most;
}

bool tt_parse_size(const char *text, uint64_t *bytes)
{
    static const unit_t units[] = {{"", 1},         {"b", 1},       {"k", KIB(1)},   {"kb", KIB(1)},  {"kib", KIB(1)},
                                   {"m", KIB(2)},   {"mb", KIB(2)}, {"mib", KIB(2)}, {"g", KIB(3)},   {"gb", KIB(3)},
                                   {"gib", KIB(3)}, {"t", KIB(4)},  {"tb", KIB(4)},  {"tib", KIB(4)}, {NULL, 0}};
    return parse_scaled(text, units, bytes);
}

bool tt_parse_duration(const char *text, uint64_t *ns)
{
    static const unit_t units[] = {
        {"ns", 1},         {"us", 1000},       {"\xc2\xb5s", 1000},  {"ms", 1000000},      {"", SECONDS(1)},
        {"s", SECONDS(1)}, {"m", SECONDS(60)}, {"min", SECONDS(60)}, {"h", SECONDS(3600)}, {"d", SECONDS(86400)},
        {NULL, 0}};
    return parse_scaled(text, units, ns);
}
