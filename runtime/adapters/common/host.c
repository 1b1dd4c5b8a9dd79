#include "runtime/adapters/common/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static bool is_ours(const void *address)
{
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr((const void *)is_ours, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* A module that was loaded with RTLD_LOCAL, such as a Python extension, has libraries that RTLD_NEXT does not see. */
static void *look_up_from(const void *caller, const char *name)
{
    Dl_info module;
    void *handle = dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = handle ? dlsym(handle, name) : NULL;
    /* The handle stays open, because the address is cached. */
    return found && !is_ours(found) ? found : NULL;
}

void *host_look_up(const char *name, const char *version, const void *caller)
{
    const int saved = errno;
    void *found = version ? dlvsym(RTLD_NEXT, name, version) : NULL;
    if (!found)
        found = dlsym(RTLD_NEXT, name);
    if (!found)
        found = look_up_from(caller, name);
    errno = saved;
    return found;
}

void *host_require(const char *name, const char *version, const void *caller)
{
    void *found = host_look_up(name, version, caller);
    if (!found) {
        host_say("%s called %s, which none of its libraries defines", program_invocation_short_name, name);
        _exit(127);
    }
    return found;
}

void host_look_up_all(void)
{
    extern __attribute__((visibility("hidden"))) struct host_symbol __start_ticktrail_next[], __stop_ticktrail_next[];
    for (struct host_symbol *symbol = __start_ticktrail_next; symbol != __stop_ticktrail_next; symbol++)
        if (!symbol->address)
            symbol->address = host_look_up(symbol->name, symbol->version, NULL);
}

void host_say(const char *format, ...)
{
    const int saved = errno;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "ticktrail: %s\n", text);
    errno = saved;
}
