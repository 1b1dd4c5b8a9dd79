#include "cli/compress/pack.h"

#include "analysis/read/bytes.h"
#include "base/alloc.h"
#include "base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK = 128 << 10 };

typedef struct {
    const char *path;
    char *folder, *packed, *temporary; /* the last is hidden, so that no reader's events* matches it */
    int fd;
    sigset_t endings; /* the signals that wait while the temporary file exists */
    struct stat status;
} packing_t;

static bool failed(const packing_t *packing, const char *doing, const char *cause)
{
    message("cannot %s for %s: %s. The file is left as it was", doing, packing->path, cause);
    return false;
}

static bool write_all(int fd, const char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t wrote = write(fd, data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

/* Returns what went wrong, or NULL. */
static const char *compress_into(int out, const packing_t *packing, ZSTD_CCtx *zstd)
{
    static char plain[BLOCK], packed[BLOCK];
    for (ssize_t got = 1; got > 0;) {
        if (is_interrupted(&packing->endings))
            return "interrupted";
        if ((got = read(packing->fd, plain, sizeof plain)) < 0)
            return strerror(errno);
        ZSTD_inBuffer input = {plain, (size_t)got, 0};
        size_t left;
        do {
            ZSTD_outBuffer output = {packed, sizeof packed, 0};
            left = ZSTD_compressStream2(zstd, &output, &input, got ? ZSTD_e_continue : ZSTD_e_end);
            if (ZSTD_isError(left))
                return ZSTD_getErrorName(left);
            if (!write_all(out, packed, output.pos))
                return strerror(errno);
        } while (got ? input.pos < input.size : left > 0);
    }
    return NULL;
}

static bool write_temporary(const packing_t *packing, int out, int level)
{
    ZSTD_CCtx *const zstd = xchecked(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    /* A reader needs a window for each of a job's ranks, and events seldom repeat what lies farther back. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, 17);
    const char *problem = compress_into(out, packing, zstd);
    ZSTD_freeCCtx(zstd);
    if (!problem && (!copy_attributes(packing->fd, &packing->status, out) || fsync(out) != 0))
        problem = strerror(errno);
    return !problem || failed(packing, "write the packed copy", problem);
}

static bool unpacks_to_the_file(const packing_t *packing, const char *packed)
{
    static char plain[BLOCK];
    const int fd = open(packed, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    bytes_t bytes;
    bytes_open(&bytes, fd, 1);
    off_t offset = 0;
    bytes_status_t status = BYTES_MORE;
    for (bool same = !bytes.stream;
         same && (bytes.at < bytes.end || (status = bytes_fill(&bytes, -1)) == BYTES_MORE);) {
        const size_t size = bytes.end - bytes.at < BLOCK ? (size_t)(bytes.end - bytes.at) : BLOCK;
        same = pread(packing->fd, plain, size, offset) == (ssize_t)size && memcmp(plain, bytes.at, size) == 0;
        bytes.at += size;
        offset += (off_t)size;
    }
    const bool whole =
        status == BYTES_END && bytes.is_packed && !bytes.cut && pread(packing->fd, plain, 1, offset) == 0;
    bytes_close(&bytes);
    return whole;
}

/* While both names exist, a reader that globs would count the events twice, so Ctrl-C has to wait. */
static bool swap(const packing_t *packing, bool from_temporary)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const bool named = !from_temporary || rename(packing->temporary, packing->packed) == 0;
    const bool swapped = named && sync_folder(packing->folder) && (unlink(packing->path) == 0 || errno == ENOENT);
    if (!swapped)
        failed(packing, "put the packed copy in place", strerror(errno));
    if (named && !swapped && from_temporary)
        unlink(packing->packed);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return swapped;
}

static bool is_removed(const packing_t *packing)
{
    struct stat now;
    return lstat(packing->path, &now) != 0 || now.st_ino != packing->status.st_ino;
}

static pack_result_t pack_through(const packing_t *packing, int temporary, int level)
{
    if (!write_temporary(packing, temporary, level))
        return PACK_FAILED;
    if (is_removed(packing))
        return PACK_BUSY;
    const bool sound = unpacks_to_the_file(packing, packing->temporary) ||
                       failed(packing, "confirm the packed copy", "the two differ, so something is still writing");
    return sound && swap(packing, true) ? PACK_DONE : PACK_FAILED;
}

static pack_result_t pack_locked(const packing_t *packing, int level)
{
    if (access(packing->packed, F_OK) == 0) { /* an earlier call was killed between its last two steps */
        if (unpacks_to_the_file(packing, packing->packed))
            return swap(packing, false) ? PACK_DONE : PACK_FAILED;
        message("%s and %s differ, so both are left as they are. Remove the wrong one", packing->path, packing->packed);
        return PACK_FAILED;
    }
    const int out = open(packing->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0) {
        failed(packing, "create the packed copy", strerror(errno));
        return PACK_FAILED;
    }
    flock(out, LOCK_EX); /* the disk cap removes one that nobody holds */
    const pack_result_t result = pack_through(packing, out, level);
    close(out);
    return result;
}

/* The collector holds this lock on a file that it writes, and so does any other call of ours. */
static pack_result_t lock_and_pack(packing_t *packing, int level)
{
    if (fstat(packing->fd, &packing->status) != 0 || !S_ISREG(packing->status.st_mode)) {
        failed(packing, "make a packed copy", "it is not a plain file");
        return PACK_FAILED;
    }
    const int error = flock(packing->fd, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (error == EWOULDBLOCK || is_removed(packing))
        return PACK_BUSY;
    if (error && error != ENOSYS && error != EOPNOTSUPP) { /* with those two, nobody can hold a lock */
        failed(packing, "take the lock",
               error == EBADF ? "on NFS that needs the right to write to it" : strerror(error));
        return PACK_FAILED;
    }
    packing->endings = ending_signals();
    sigprocmask(SIG_BLOCK, &packing->endings, NULL);
    unlink(packing->temporary);
    const pack_result_t result = pack_locked(packing, level);
    unlink(packing->temporary);
    sigprocmask(SIG_UNBLOCK, &packing->endings, NULL);
    return result;
}

/* For writing if that is allowed, since NFS grants an exclusive lock only then. */
static int open_to_lock(const char *path)
{
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, fd = open(path, O_RDWR | flags);
    return fd >= 0 ? fd : open(path, O_RDONLY | flags);
}

pack_result_t pack_file(const char *path, int level, sizes_t *sizes)
{
    packing_t packing = {.path = path, .fd = open_to_lock(path)};
    if (packing.fd < 0)
        return errno == ENOENT || failed(&packing, "make a packed copy",
                                         errno == ELOOP ? "it is a symbolic link" : strerror(errno))
                   ? PACK_BUSY
                   : PACK_FAILED;
    const char *const name = basename(path);
    packing.folder = xprintf("%.*s.", (int)(name - path), path);
    packing.packed = xprintf("%s.zst", path);
    packing.temporary = xprintf("%s%s.zst.tmp", packing.folder, name);
    const pack_result_t result = lock_and_pack(&packing, level);
    struct stat packed;
    if (result == PACK_DONE && stat(packing.packed, &packed) == 0) {
        sizes->before += (uint64_t)packing.status.st_size;
        sizes->after += (uint64_t)packed.st_size;
    }
    close(packing.fd);
    free(packing.folder);
    free(packing.packed);
    free(packing.temporary);
    return result;
}
