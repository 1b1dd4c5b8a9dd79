/* libiberty's header has an xrealloc() of its own, so it cannot share a file with base/alloc.h. */
#include "analysis/symbols/demangle.h"

#include "base/vector.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The demangler's stack grows with the symbol, and a name can be exponentially longer than its symbol. */
enum { LONGEST_SYMBOL = 8192, LONGEST_DEMANGLED = 256 << 10 };

typedef struct {
    VECTOR(char) letters;
    jmp_buf enough;
} demangling_t;

static void take_piece(const char *text, size_t length, void *context)
{
    if (length == 0) /* `text` may then be NULL */
        return;
    demangling_t *const demangling = context;
    const size_t known = demangling->letters.count;
    *VECTOR_AT(&demangling->letters, known + length) = '\0';
    memcpy(demangling->letters.items + known, text, length);
    if (--demangling->letters.count > LONGEST_DEMANGLED)
        longjmp(demangling->enough, 1);
}

bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* Rust first, since its older symbols are valid C++ ones too. */
static bool demangle_into(demangling_t *demangling, const char *symbol)
{
    if (setjmp(demangling->enough))
        return true;
    if (rust_demangle_callback(symbol, 0, take_piece, demangling))
        return true;
    demangling->letters.count = 0;
    return cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, take_piece, demangling);
}

char *demangle(const char *symbol)
{
    demangling_t demangling = {0};
    if (!is_mangled(symbol) || strlen(symbol) > LONGEST_SYMBOL || !demangle_into(&demangling, symbol) ||
        demangling.letters.count == 0)
        VECTOR_FREE(&demangling.letters);
    return demangling.letters.items;
}
