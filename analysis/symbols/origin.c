#include "analysis/symbols/origin.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static bool contains_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

bool is_system_path(const char *path)
{
    return starts_with_any(path, LIST("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/", "/bin/",
                                      "/sbin/", "/usr/bin/", "/usr/sbin/", "["));
}

bool is_library_module(const char *path)
{
    const char *const name = basename(path);
    if (!strstr(name, ".so"))
        return *path == '[';
    return is_system_path(path) ||
           starts_with_any(name, LIST("libticktrail.", "libticktrail-", "ld-linux", "ld-musl", "libc.", "libm.",
                                      "libpthread.", "libstdc++.", "libc++", "libgcc_s.", "libgfortran.", "libgomp",
                                      "libomp.", "libiomp5.", "libtbb", "libmpi.", "libmpi_", "libmpich", "libopen-",
                                      "libstd-", "libpython", "libjvm.", "libasan.", "libtsan.", "libclang_rt."));
}

/* clang reaches the system's headers by way of its own folder and "..". To be freed. */
static char *without_detours(const char *path)
{
    char *const direct = xstrdup(path);
    for (char *up; *direct == '/' && (up = strstr(direct, "/../"));) {
        char *const parent = memrchr(direct, '/', (size_t)(up - direct));
        memmove(parent ? parent : up, up + 3, strlen(up + 3) + 1);
    }
    return direct;
}

bool is_library_source(const char *file, const char *function)
{
    if (function && strncmp(function, "tt_", 3) == 0 && strstr(file, "ticktrail/") && file[strlen(file) - 1] == 'h')
        return true;
    char *const path = without_detours(file);
    const bool is_library =
        starts_with_any(path, LIST("/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/", "/rustc/",
                                   "/rust/deps/", "/usr/src/rustc-", "/cargo/registry/")) ||
        contains_any(path, LIST("/include/c++/", "/include/ticktrail/", "/lib/gcc/", "/lib/clang/", "/libstdc++-v3/",
                                "/sysroot/usr/include/", "/include/oneapi/", "/lib/rustlib/", "/library/std/src/",
                                "/library/core/src/", "/library/alloc/src/", "/.cargo/registry/"));
    free(path);
    return is_library;
}

bool is_library_name(const char *function)
{
    return strcmp(function, "_start") == 0 ||
           (starts_with_any(function + strspn(function, "<&"),
                            LIST("std::", "core::", "alloc::", "tbb::", "__", "_Unwind_", "tt_", "operator new",
                                 "operator delete")) &&
            !strstr(function, "_MOD_")); /* gfortran's __module_MOD_procedure */
}

bool is_go_library(const char *function, const char *file)
{
    static const char standard[] =
        " archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag "
        "fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime "
        "slices sort strconv strings sync syscall testing text time type unicode unique unsafe vendor weak ";
    const size_t length = strcspn(function, "./:");
    char *const root = xprintf(" %.*s ", (int)length, function);
    /* go.uber.org/zap is not the package go, though it is a dependency if its file says so. */
    const bool is_host = function[length] == '.' && function[strcspn(function, "/([")] == '/';
    const bool is_standard = !function[length] || (!is_host && strstr(standard, root));
    free(root);
    return is_standard || (file && contains_any(file, LIST("@v", "/vendor/")));
}

bool is_jit_library(const char *function)
{
    return starts_with_any(function, LIST("Builtin:", "BytecodeHandler:", "Stub:", "Interpreter", "StubRoutines",
                                          "Ljava/", "Ljdk/", "Lsun/", "stub<")) ||
           contains_any(function,
                        LIST(" node:", "/node_modules/", "/lib/python3", ":<frozen ", " java.", " jdk.", "[System."));
}
