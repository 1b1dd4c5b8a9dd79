/* What every adapter needs to live inside someone else's process. */
#ifndef TT_ADAPTERS_COMMON_HOST_H
#define TT_ADAPTERS_COMMON_HOST_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

/* Initial-exec, because the other models may allocate on first use. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

#define CALLER __builtin_return_address(0)

/* The definition that `caller` would have reached without this library; NULL if there is none. `version` may be NULL.
 * Looked up on first use, since other libraries' constructors can run before ours. */
void *host_look_up(const char *name, const char *version, const void *caller);

/* As host_look_up(), but a missing symbol ends the process in the way that the loader would have. */
void *host_require(const char *name, const char *version, const void *caller);

/* The linker gathers these into an array, so the alignment must leave no room for padding between them. */
struct host_symbol {
    _Alignas(32) void *_Atomic address;
    const char *name, *version;
};

/* Looks up every NEXT() of this adapter now. dlsym() is unsafe in a signal handler, clears what dlerror() would say,
 * and waits for a dlopen() whose constructors may be waiting for the caller. */
void host_look_up_all(void);

#define NEXT_VERSION(function, version)                                                                                \
    __extension__({                                                                                                    \
        static struct host_symbol symbol_                                                                              \
            __attribute__((used, section("ticktrail_next"))) = {NULL, #function, version};                             \
        void *found_ = atomic_load_explicit(&symbol_.address, memory_order_relaxed);                                   \
        if (__builtin_expect(!found_, 0))                                                                              \
            symbol_.address = found_ = host_require(#function, version, CALLER);                                       \
        (__typeof__(&(function)))found_;                                                                               \
    })
#define NEXT(function) NEXT_VERSION(function, NULL)

/* One line on standard error, past the program's stdio buffers. */
void host_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* 0 if there is no such clock. */
static inline uint64_t host_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t host_now_ns(void)
{
    return host_clock_ns(CLOCK_MONOTONIC);
}

/* An index into a table of 2^bits entries. */
static inline size_t host_hash(uint64_t address, unsigned bits)
{
    return (size_t)(address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

#endif
