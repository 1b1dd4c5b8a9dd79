#include "analysis/read/descriptor.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEPT_FREE = 64 };

void descriptors_allow_many(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* A new descriptor is the lowest that is free, so its number says how many are taken. */
bool descriptor_is_scarce(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (uint64_t)fd >= limit.rlim_cur - min_u64(KEPT_FREE, limit.rlim_cur / 2);
}

static bool identify(int folder, const char *path, file_identity_t *identity)
{
    struct statx status;
    if (statx(folder, path, AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0)
        return false;
    const uint64_t born = (uint64_t)status.stx_btime.tv_sec << 32 | status.stx_btime.tv_nsec;
    *identity = (file_identity_t){(uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino,
                                  status.stx_mask & STATX_BTIME ? born : 0};
    return true;
}

bool descriptor_identify(int fd, file_identity_t *identity)
{
    return identify(fd, "", identity);
}

static bool is_same(int folder, const char *path, file_identity_t was)
{
    file_identity_t now;
    return identify(folder, path, &now) && now.device == was.device && now.inode == was.inode && now.born == was.born;
}

static int open_if_same(int folder, const char *path, file_identity_t was)
{
    const int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && is_same(fd, "", was))
        return fd;
    if (fd >= 0)
        close(fd);
    if (fd >= 0 || errno == ENOENT)
        errno = ESTALE;
    return -1;
}

int descriptor_reopen(const char *path, file_identity_t was)
{
    int fd = open_if_same(AT_FDCWD, path, was);
    if (fd >= 0 || errno != ESTALE)
        return fd;
    char *const copy = xstrdup(path);
    DIR *const listing = opendir(dirname(copy));
    for (const struct dirent *entry; fd < 0 && listing && (entry = readdir(listing));)
        if (is_same(dirfd(listing), entry->d_name, was))
            fd = open_if_same(dirfd(listing), entry->d_name, was);
    if (listing)
        closedir(listing);
    free(copy);
    errno = ESTALE;
    return fd;
}
