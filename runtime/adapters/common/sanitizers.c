/* gcc links a sanitizer's runtime as a shared library, which a preloaded adapter then comes before. */
#include "runtime/adapters/common/host.h"

#include <dlfcn.h>

/* AddressSanitizer exits unless it is the first library, lest another replace malloc; no adapter does. The launcher
 * says the same in ASAN_OPTIONS, which a script may overwrite. */
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* ThreadSanitizer sees libticktrail's calls of memcpy() and the like, but not the atomics that order them. */
EXPORT const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libticktrail.so\n";
}

/* dlvsym() passes over ThreadSanitizer's wrappers, which have no version. Without its waits on condition variables, it
 * would report races that are none. */
__attribute__((constructor)) static void go_through_thread_sanitizer(void)
{
    extern void __tsan_init(void) __attribute__((weak));
    extern __attribute__((visibility("hidden"))) struct host_symbol __start_ticktrail_next[], __stop_ticktrail_next[];
    for (struct host_symbol *symbol = __start_ticktrail_next; __tsan_init && symbol != __stop_ticktrail_next; symbol++)
        if (symbol->version)
            symbol->address = host_look_up(symbol->name, NULL, NULL);
}
