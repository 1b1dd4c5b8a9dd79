#include "daemon/store/file.h"

#include "shm/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef RWF_DONTCACHE
#define RWF_DONTCACHE 0x80 /* Linux 6.14 */
#endif

#define BULK_BYTES (128u << 10)
#define LOCK_TRIES 2000

/* A disk that is slower than this is better hidden behind the page cache, which can absorb a burst. */
#define SLOW_NS_PER_BYTE 4
#define SLOW_STREAK 16
#define CACHED_FOR_NS (10 * TT_NS_PER_S)

static bool is_direct(const file_t *file)
{
    return file->op.request.fd == file->direct_fd;
}

static void write_next(file_t *file)
{
    io_request_t request = {IO_WRITE, file->fd, file->data, (uint32_t)file->left, 0, file->offset};
    const uint32_t past_boundary = file->offset % FILE_BLOCK;
    file->started_ns = tt_host_ns();
    if (file->left >= BULK_BYTES && file->direct_fd >= 0 && file->started_ns >= file->disk->cached_until_ns) {
        request.fd = past_boundary ? file->fd : file->direct_fd;
        request.length = past_boundary ? FILE_BLOCK - past_boundary : request.length / FILE_BLOCK * FILE_BLOCK;
    } else if (file->left >= BULK_BYTES && file->can_skip_cache) {
        request.write_flags = RWF_DONTCACHE;
    }
    io_submit(&file->op, request);
}

/* A busy CPU makes writes look slow too, so the cache is kept only while it proves much faster. */
static void judge_disk(const file_t *file, uint64_t bytes)
{
    disk_t *const disk = file->disk;
    if (bytes < 8 * BULK_BYTES) /* a small write's time is mostly latency */
        return;
    const uint64_t now = tt_host_ns(), ns_per_byte = (now - file->started_ns) / bytes;
    if (!is_direct(file)) {
        disk->cached_until_ns = 2 * ns_per_byte >= disk->best_direct ? 0 : disk->cached_until_ns;
        return;
    }
    disk->best_direct = disk->slow_streak == 0 || ns_per_byte < disk->best_direct ? ns_per_byte : disk->best_direct;
    disk->slow_streak = ns_per_byte >= SLOW_NS_PER_BYTE ? disk->slow_streak + 1 : 0;
    if (disk->slow_streak == SLOW_STREAK) {
        disk->cached_until_ns = now + CACHED_FOR_NS;
        disk->slow_streak = 0;
    }
}

static void written(void *owner, int result)
{
    file_t *const file = owner;
    if (result == -EINVAL && is_direct(file)) {
        close(file->direct_fd);
        file->direct_fd = -1;
    } else if (result == -EOPNOTSUPP && file->op.request.write_flags) {
        file->can_skip_cache = false;
    } else if (result <= 0 && result != -EINTR) {
        file->done(file->owner, result ? -result : EIO);
        return;
    } else if (result > 0) {
        judge_disk(file, (uint64_t)result);
        file->data += result;
        file->offset += (uint64_t)result;
        file->left -= (uint64_t)result;
    }
    if (file->left)
        write_next(file);
    else
        file->done(file->owner, 0);
}

void file_init(file_t *file, disk_t *disk, void (*done)(void *owner, int error), void *owner)
{
    *file = (file_t){.disk = disk,
                     .fd = -1,
                     .direct_fd = -1,
                     .op = {.io = disk->io, .done = written, .owner = file},
                     .done = done,
                     .owner = owner};
}

/* A writer shares the lock on each of its descriptors, and a write in flight keeps that alive after a kill. Any
 * reader can hold the lock too, so our patience is for all files together. */
static bool wait_for_last_writer(disk_t *disk, int fd)
{
    for (; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; disk->lock_tries++) {
        if (disk->lock_tries == LOCK_TRIES)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = TT_NS_PER_MS}, NULL);
    }
    flock(fd, LOCK_SH | LOCK_NB);
    return true;
}

static int cut_to(disk_t *disk, int fd, uint64_t size)
{
    struct stat status;
    if (!wait_for_last_writer(disk, fd) || fstat(fd, &status) != 0)
        return errno;
    if (S_ISREG(status.st_mode) && (uint64_t)status.st_size < size)
        return ENODATA;
    return (uint64_t)status.st_size <= size || ftruncate(fd, (off_t)size) == 0 ? 0 : errno;
}

int file_open(file_t *file, int folder, const char *name, uint64_t size)
{
    /* NFS grants a shared lock only to a reader, and an exclusive one only to a writer. */
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
    file->fd = openat(folder, name, flags | (size ? 0 : O_CREAT), 0644);
    const int error = file->fd < 0 ? errno : cut_to(file->disk, file->fd, size);
    if (error) {
        file_close(file);
        return error;
    }
    file->can_skip_cache = !file->is_cached;
    file->verified_size = size;
    file->direct_fd = file->is_cached ? -1 : openat(folder, name, flags | O_DIRECT);
    if (file->direct_fd >= 0)
        flock(file->direct_fd, LOCK_SH | LOCK_NB);
    return 0;
}

void file_close(file_t *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->direct_fd >= 0)
        close(file->direct_fd);
    file->fd = file->direct_fd = -1;
}

/* A file that was truncated or overwritten grows back with our next write, but no line or frame ends where ours did. */
static bool was_rewritten(const file_t *file, uint64_t size)
{
    char last = 0;
    const uint64_t before = file->verified_size;
    return before != size && pread(file->fd, &last, 1, (off_t)(before ? before - 1 : 0)) == 1 &&
           (before ? last != '\n' : last == '\0');
}

bool file_is_in_place(file_t *file, int folder, const char *name, uint64_t size)
{
    struct stat named, own;
    if (fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) != 0)
        return errno != ENOENT && errno != ESTALE;
    const bool is_short = S_ISREG(named.st_mode) && (uint64_t)named.st_size < size;
    if (file->fd < 0 || is_short)
        return !is_short;
    if (fstat(file->fd, &own) != 0)
        return errno != ESTALE;
    const bool is_in_place = own.st_ino == named.st_ino &&
                             (!S_ISREG(own.st_mode) || ((uint64_t)own.st_size == size && !was_rewritten(file, size)));
    file->verified_size = size;
    return is_in_place;
}

void file_append(file_t *file, const char *data, uint64_t length, uint64_t offset)
{
    file->data = data;
    file->left = length;
    file->offset = offset;
    write_next(file);
}

bool file_awaits_loop(const file_t *file, uint64_t loop_ns)
{
    const bool is_at_head = file->op.request.length < FILE_BLOCK;
    return file->op.pending && file->left >= BULK_BYTES && (is_at_head || file->started_ns >= loop_ns);
}
