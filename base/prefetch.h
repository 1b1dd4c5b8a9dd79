#ifndef TT_BASE_PREFETCH_H
#define TT_BASE_PREFETCH_H

#include <stddef.h>

/* Always inline, or gcc takes it for a function without effect and drops the call. `bytes` is above 0. */
static inline __attribute__((always_inline)) void prefetch_bytes(const void *start, size_t bytes)
{
    enum { LINE_BYTES = 64 };
    for (size_t at = 0; at < bytes; at += LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + bytes - 1);
}

#endif
