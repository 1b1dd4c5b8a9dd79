/* A run whose folder holds this file is spared by --max-disk. */
#ifndef TT_SHM_PIN_H
#define TT_SHM_PIN_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

#define TT_PIN_FILE "pinned"

static inline bool pin_is_set(int folder)
{
    return faccessat(folder, TT_PIN_FILE, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Returns 0 or an errno value. */
static inline int pin_set(int folder, bool is_pinned)
{
    if (!is_pinned)
        return unlinkat(folder, TT_PIN_FILE, 0) == 0 || errno == ENOENT ? 0 : errno;
    const int fd = openat(folder, TT_PIN_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd >= 0 ? close(fd) : errno == EEXIST ? 0 : errno;
}

#endif
