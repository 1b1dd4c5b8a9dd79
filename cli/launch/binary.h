/* What an ELF file says about how it will be loaded. */
#ifndef TT_CLI_LAUNCH_BINARY_H
#define TT_CLI_LAUNCH_BINARY_H

#include "cli/launch/user.h"

#include <stdbool.h>
#include <stddef.h>

enum binary_kind { BINARY_NOT_ELF, BINARY_STATIC, BINARY_DYNAMIC };

enum binary_kind binary_kind(const char *path);

/* Whether its loader is ours. Another C library's, or another architecture's, cannot take an adapter. */
bool binary_has_our_loader(const char *path);

/* Whether the file has a section that defines or imports a symbol whose name starts with `prefix`. */
bool binary_mentions(const char *path, const char *prefix);

/* Finds a call that `path` takes from libgomp, and that the file `libomp` lacks or does differently. Writes it as
 * NAME@VERSION. */
bool binary_needs_libgomp(const char *path, const char *libomp, char *symbol, size_t size);

/* The paths of the libraries that the loader would give `path`, ending in NULL. Only an audit library's code runs, and
 * as `user`. */
char **binary_libraries(const char *path, const user_t *user);
void binary_free_libraries(char **libraries);

/* The first of `libraries` whose file name starts with `prefix`, or NULL. */
const char *binary_library_named(char *const *libraries, const char *prefix);

/* LLVM's OpenMP runtime, or Intel's build of it. */
bool binary_has_libomp(char *const *libraries);

/* Whether the program is linked to libticktrail, in either way. */
bool binary_has_ticktrail(const char *path, char *const *libraries);

#endif
