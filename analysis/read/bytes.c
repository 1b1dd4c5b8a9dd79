#include "analysis/read/bytes.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_CHUNK = 128 << 10, SMALLEST_CHUNK = 4 << 10, ALL_CHUNKS = 32 << 20, LONGEST_LINE = 16 << 20 };
enum { MAGIC_SIZE = 4, POLL_SLICE_MS = 200, LONG_LINE_WAIT_MS = 50 };

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
    (void)signal;
    interrupted = 1;
}

/* Ctrl-C is how a live stream is ended, and the answer is still wanted. A second one kills as usual. */
static void end_streams_on_sigint(void)
{
    struct sigaction old;
    if (sigaction(SIGINT, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND | SA_RESTART},
                  NULL);
}

bool fd_is_stream(int fd)
{
    struct stat status;
    return fstat(fd, &status) != 0 || !S_ISREG(status.st_mode);
}

void bytes_open(bytes_t *bytes, int fd, size_t peers)
{
    const size_t chunk = max_u64(min_u64(ALL_CHUNKS / max_u64(peers, 1), LARGEST_CHUNK), SMALLEST_CHUNK);
    struct stat status;
    *bytes = (bytes_t){.fd = fd, .stream = fd_is_stream(fd), .limit = UINT64_MAX, .capacity = chunk, .chunk = chunk};
    if (bytes->stream)
        end_streams_on_sigint();
    else if (fstat(fd, &status) == 0)
        bytes->limit = (uint64_t)status.st_size;
    bytes->at = bytes->end = bytes->buffer = xcalloc(chunk + BYTES_PADDING, 1);
}

static void let_file_go(bytes_t *bytes)
{
    if (bytes->fd >= 0)
        close(bytes->fd);
    free(bytes->path);
    bytes->fd = -1;
    bytes->path = NULL;
}

static bool is_all_taken(const bytes_t *bytes)
{
    return bytes->fd < 0 && !bytes->path;
}

void bytes_spare_descriptor(bytes_t *bytes, const char *path)
{
    if (bytes->stream || !descriptor_is_scarce(bytes->fd) || !descriptor_identify(bytes->fd, &bytes->identity))
        return;
    let_file_go(bytes);
    bytes->path = xstrdup(path);
}

void bytes_close(bytes_t *bytes)
{
    let_file_go(bytes);
    ZSTD_freeDCtx(bytes->zstd);
    free((void *)bytes->packed.src);
    free(bytes->buffer);
}

static bytes_status_t failed(bytes_t *bytes, const char *problem)
{
    bytes->problem = problem;
    return BYTES_FAILED;
}

/* Polls in slices, because a signal can come between the check and the call. */
static bytes_status_t await(int fd, int wait_ms)
{
    while (!interrupted) {
        const int slice = wait_ms < 0 || wait_ms > POLL_SLICE_MS ? POLL_SLICE_MS : wait_ms;
        const int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, slice);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return BYTES_MORE;
        if (wait_ms >= 0 && !interrupted && (ready < 0 || (wait_ms -= slice) == 0))
            return BYTES_WAITING;
    }
    return BYTES_END;
}

static ssize_t read_by_path(const bytes_t *bytes, void *into, size_t size, uint64_t offset)
{
    const int fd = descriptor_reopen(bytes->path, bytes->identity);
    if (fd < 0)
        return -1;
    const ssize_t got = pread(fd, into, size, (off_t)offset);
    const int error = errno;
    close(fd);
    errno = error;
    return got;
}

ssize_t bytes_read_at(void *bytes, void *into, size_t size, uint64_t offset)
{
    const bytes_t *const file = bytes;
    return file->path ? read_by_path(file, into, size, offset) : pread(file->fd, into, size, (off_t)offset);
}

static bytes_status_t take(bytes_t *bytes, void *into, size_t room, size_t *size, int wait_ms)
{
    const size_t wanted = min_u64(room, bytes->limit - bytes->taken);
    if (is_all_taken(bytes))
        return BYTES_END;
    ssize_t got;
    do {
        const bytes_status_t status = bytes->stream ? await(bytes->fd, wait_ms) : BYTES_MORE;
        if (status != BYTES_MORE)
            return status;
        got = bytes->path ? read_by_path(bytes, into, wanted, bytes->taken) : read(bytes->fd, into, wanted);
    } while (got < 0 && (errno == EINTR || errno == EAGAIN));
    if (got < 0 && bytes->path && errno == ESTALE)
        return failed(bytes, "it was removed or packed meanwhile, and `ulimit -n` is too low to keep it open");
    if (got < 0)
        return failed(bytes, strerror(errno));
    bytes->taken += *size = (size_t)got;
    if (bytes->taken == bytes->limit)
        let_file_go(bytes);
    return got ? BYTES_MORE : BYTES_END;
}

static bytes_status_t unpack(bytes_t *bytes, void *into, size_t room, size_t *size, int wait_ms)
{
    if (!bytes->zstd)
        return BYTES_END;
    ZSTD_outBuffer out = {into, room, 0};
    while (out.pos == 0) {
        if (bytes->packed.pos == bytes->packed.size && !bytes->zstd_has_output) {
            bytes->packed.pos = bytes->packed.size = 0;
            const bytes_status_t status =
                take(bytes, (void *)bytes->packed.src, bytes->chunk, &bytes->packed.size, wait_ms);
            if (status != BYTES_MORE)
                return status;
        }
        const size_t result = ZSTD_decompressStream(bytes->zstd, &out, &bytes->packed);
        if (ZSTD_isError(result))
            return failed(bytes, "its compressed data is damaged");
        bytes->cut = result != 0;
        bytes->zstd_has_output = result != 0 && out.pos == out.size;
    }
    if (is_all_taken(bytes) && bytes->packed.pos == bytes->packed.size && !bytes->zstd_has_output) {
        ZSTD_freeDCtx(bytes->zstd);
        bytes->zstd = NULL;
    }
    *size = out.pos;
    return BYTES_MORE;
}

static bool make_room(bytes_t *bytes)
{
    const size_t kept = (size_t)(bytes->end - bytes->at);
    if (kept >= LONGEST_LINE)
        return false;
    if (bytes->at != bytes->buffer)
        memmove(bytes->buffer, bytes->at, kept);
    if (kept > bytes->capacity / 2) {
        bytes->capacity *= 2;
        bytes->buffer = xrealloc(bytes->buffer, bytes->capacity + BYTES_PADDING, 1);
    }
    bytes->at = bytes->buffer;
    bytes->end = bytes->buffer + kept;
    return true;
}

static bytes_status_t extend(bytes_t *bytes, int wait_ms)
{
    if (!make_room(bytes))
        return failed(bytes, "the line goes on for over 16 MiB; is a quote left open?");
    size_t size = 0;
    const size_t kept = (size_t)(bytes->end - bytes->at);
    const bytes_status_t status =
        (bytes->is_packed ? unpack : take)(bytes, bytes->buffer + kept, bytes->capacity - kept, &size, wait_ms);
    bytes->end += size;
    memset(bytes->buffer + kept + size, 0, BYTES_PADDING);
    return status;
}

static void start_unpacking(bytes_t *bytes)
{
    const size_t size = (size_t)(bytes->end - bytes->at);
    bytes->is_packed = true;
    bytes->zstd = xchecked(ZSTD_createDCtx());
    bytes->packed = (ZSTD_inBuffer){memcpy(xcalloc(bytes->capacity, 1), bytes->at, size), size, 0};
    bytes->end = bytes->at;
}

bytes_status_t bytes_fill(bytes_t *bytes, int wait_ms)
{
    const ptrdiff_t unparsed = bytes->end - bytes->at;
    bytes_status_t status = extend(bytes, wait_ms);
    /* An unfinished line is parsed again from its start, so not for each little that a pipe gives of a long one. */
    while (unparsed > LARGEST_CHUNK && status == BYTES_MORE &&
           (uint64_t)(bytes->end - bytes->at) < min_u64(2 * (uint64_t)unparsed, LONGEST_LINE)) {
        status = extend(bytes, LONG_LINE_WAIT_MS);
        if (status != BYTES_MORE)
            return status == BYTES_FAILED ? status : BYTES_MORE;
    }
    while (!bytes->sniffed && status == BYTES_MORE && bytes->end - bytes->at < MAGIC_SIZE)
        status = extend(bytes, wait_ms);
    if (bytes->sniffed || status != BYTES_MORE)
        return status;
    bytes->sniffed = true;
    if (memcmp(bytes->at, "\x28\xb5\x2f\xfd", MAGIC_SIZE) != 0)
        return status;
    start_unpacking(bytes);
    status = extend(bytes, wait_ms);
    /* A small file's text takes less memory than its decompressor. */
    for (bytes_status_t rest = status;
         rest == BYTES_MORE && is_all_taken(bytes) && bytes->end - bytes->at < LARGEST_CHUNK / 2;)
        if ((rest = extend(bytes, wait_ms)) == BYTES_FAILED)
            return rest;
    return status;
}
