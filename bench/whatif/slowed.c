/* Preloaded, it makes zlib's deflate() and liblzma's lzma_code() slower by what `second` burns. */
#include "bench/whatif/work.h"

#include <dlfcn.h>

int deflate(void *stream, int flush);
int lzma_code(void *stream, int action);

static int call_slowly(const char *name, void *stream, int how, double us)
{
    static char *none[] = {NULL};
    int (*real)(void *, int);
    *(void **)&real = dlsym(RTLD_NEXT, name);
    words = none;
    second(us);
    return real(stream, how);
}

int deflate(void *stream, int flush)
{
    return call_slowly("deflate", stream, flush, 1000);
}

int lzma_code(void *stream, int action)
{
    return call_slowly("lzma_code", stream, action, 100);
}
