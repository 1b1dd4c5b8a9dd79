#include "analysis/symbols/names.h"

#include "analysis/symbols/demangle.h"
#include "base/alloc.h"
#include "base/vector.h"

#include <string.h>

enum { DEEPEST_KEPT = 4 };

typedef VECTOR(char) letters_t;

static void append(letters_t *letters, const char *text, size_t length)
{
    VECTOR_RESERVE(letters, letters->count + length + 1);
    memcpy(letters->items + letters->count, text, length);
    letters->items[letters->count += length] = '\0';
}

static void drop_clone_suffixes(char *symbol)
{
    static const char *const kinds[] = {".cold", ".part",   ".isra",       ".constprop",  ".lto_priv",
                                        ".llvm", ".__uniq", ".localalias", ".specialized"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *const suffix = *symbol ? strstr(symbol + 1, kinds[i]) : NULL;
        const char *const after = suffix ? suffix + strlen(kinds[i]) : NULL;
        if (after && (!after[0] || (after[0] == '.' && after[1] != '.')))
            *suffix = '\0';
    }
    /* gcc numbers the static variables and nested functions of a function. */
    char *const dot = strchr(symbol, '.');
    if (dot && dot > symbol && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
}

char *name_of_symbol(const char *symbol)
{
    char *const bare = xstrndup(symbol, strcspn(symbol, "@"));
    drop_clone_suffixes(bare);
    /* An OpenMP region is a function of its own. */
    const char *const region = strstr(bare, "._omp_");
    char *const outer = xstrndup(bare, region ? (size_t)(region - bare) : strlen(bare));
    char *const plain = demangle(outer), *const whole = xprintf("%s%s", plain ? plain : outer, region ? region : "");
    char *const name = name_shortened(whole);
    free(whole);
    free(plain);
    free(outer);
    free(bare);
    return name;
}

/* The length of what looks like brackets at `at` but is not; else 0. */
static size_t false_brackets(const char *at)
{
    static const char *const texts[] = {"(anonymous namespace)",
                                        "operator()",
                                        "operator<=>",
                                        "operator<<",
                                        "operator>>",
                                        "operator->",
                                        "operator<",
                                        "operator>",
                                        "->",
                                        "()"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*at == *texts[i] && strncmp(at, texts[i], strlen(texts[i])) == 0)
            return strlen(texts[i]);
    return 0;
}

/* With "..." for whatever lies within more than `kept` brackets. */
static char *elided(const char *name, size_t kept)
{
    letters_t letters = {0};
    append(&letters, "", 0);
    kept += *name == '<'; /* Rust's <Type as Trait>::method */
    size_t depth = 0;
    for (const char *at = name; *at;) {
        const size_t literal = false_brackets(at), length = literal ? literal : 1;
        if (!literal && depth > 0 && strchr(">)]", *at) && --depth == 0 && *name == '<' && kept > 0)
            kept--, name = "";
        if (depth <= kept)
            append(&letters, at, length);
        if (!literal && strchr("<([", *at) && depth++ == kept)
            append(&letters, "...", 3);
        at += length;
    }
    return letters.items;
}

static bool is_inside_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

char *name_shortened(const char *name)
{
    char *shorter = xstrdup(name);
    for (size_t kept = DEEPEST_KEPT + 1; kept-- > 0 && strlen(shorter) > LONGEST_NAME;) {
        char *const longer = shorter;
        shorter = elided(longer, kept);
        free(longer);
    }
    const size_t length = strlen(shorter);
    if (length <= LONGEST_NAME)
        return shorter;
    size_t head = LONGEST_NAME / 2 - 3, tail = length - LONGEST_NAME / 2;
    while (head > 0 && is_inside_character(shorter[head]))
        head--;
    while (is_inside_character(shorter[tail]))
        tail++;
    memset(shorter + head, '.', 3);
    memmove(shorter + head + 3, shorter + tail, length - tail + 1);
    return shorter;
}
