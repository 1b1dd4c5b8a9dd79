#include "base/format.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

static figure_t scaled(uint64_t amount, double step, const char *const *units, size_t count)
{
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < count; unit++)
        value /= step;
    const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    figure_t figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
    return figure;
}

figure_t format_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(ns, 1000, units, COUNT_OF(units));
}

figure_t format_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scaled(bytes, 1024, units, COUNT_OF(units));
}

figure_t format_count(uint64_t count)
{
    char digits[21];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    figure_t figure = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            figure.text[to++] = ',';
        figure.text[to++] = digits[from];
    }
    return figure;
}

void print_json_text(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putc_unlocked('\\', out);
        if ((unsigned char)*text < ' ')
            fprintf(out, "\\u%04x", (unsigned)*text);
        else
            putc_unlocked(*text, out);
    }
    putc_unlocked('"', out);
}

void print_csv_text(FILE *out, const char *text)
{
    const bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    if (quoted)
        putc_unlocked('"', out);
    if (*text && strchr("=+-@'", *text))
        putc_unlocked('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    if (quoted)
        putc_unlocked('"', out);
}
