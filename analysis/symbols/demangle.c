#include "analysis/symbols/demangle.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <string.h>

typedef char *demangler_t(const char *symbol, char *buffer, size_t *size, int *status);

/* Wherever a C++ program ran, its runtime is at hand; the rest need not depend on it. */
static demangler_t *find_demangler(void)
{
    static void *library;
    if (!library)
        library = dlopen("libstdc++.so.6", RTLD_LAZY);
    return library ? (demangler_t *)dlsym(library, "__cxa_demangle") : NULL;
}

static void drop_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

char *demangle(const char *symbol)
{
    demangler_t *const demangler = strncmp(symbol, "_Z", 2) == 0 ? find_demangler() : NULL;
    char *const name = demangler ? demangler(symbol, NULL, NULL, NULL) : NULL;
    if (!name)
        return xstrdup(symbol);
    drop_parameters(name);
    return name;
}
