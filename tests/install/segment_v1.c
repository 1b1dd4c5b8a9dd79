/* A program from the first release: it writes version 1 of the segment, from numbers alone.
 *
 * FROZEN. If a test of it fails, the collector has broken every program that is linked statically: mend the collector.
 *
 * Usage: segment_v1 SOCKET VERSION OLDEST. It ends once its detail has been set to `spans`, or prints why it was
 * refused.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define MAGIC UINT64_C(0x6c696172746b6374)
#define NO_UNIT UINT64_MAX

enum { RINGS = 2, RECORD_BYTES = 64, RING_BYTES = 4096, NAMES_BYTES = 65536 };
enum { GATE = 128, EXITED = 264, COLUMNS = 284, COUNTERS = 292, ANNOTATIONS = 392, EXIT_TICKS = 904 };
enum { HEAD = 1280, DROPPED = 1288, NOTED = 1296, TAIL = 1408 };
enum { MODULES = 3072, NAMES = 11264, SLOTS = 131072, END = SLOTS + RINGS * RING_BYTES };
enum { WORK_START = 3, WORK_END = 4, MARK = 23, LOST = 33 };

static char *segment;
static int connection;

static void put(size_t at, uint64_t value, size_t bytes)
{
    memcpy(segment + at, &value, bytes);
}

static uint64_t load(size_t at)
{
    return __atomic_load_n((uint64_t *)(segment + at), __ATOMIC_ACQUIRE);
}

static void store(size_t at, uint64_t value)
{
    __atomic_store_n((uint64_t *)(segment + at), value, __ATOMIC_RELEASE);
}

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint32_t blob(const void *bytes, uint32_t length)
{
    static uint32_t next = 1;
    const uint32_t id = next;
    put(NAMES + 4 * id, ((id * 0x9e3779b1u) | 0x80000000u) >> 16 << 16 | length, 4);
    memcpy(segment + NAMES + 4 * id + 4, bytes, length);
    next += 1 + (length + 3) / 4;
    return id;
}

static uint32_t name(const char *text)
{
    return blob(text, (uint32_t)strlen(text));
}

static void pause_unless_refused(void)
{
    char reason[256] = "";
    if (recv(connection, reason, sizeof reason - 1, MSG_DONTWAIT) >= 0) {
        fputs(reason, stdout);
        exit(3);
    }
    usleep(1000);
}

/* A count of 0 is one that was not measured. */
static void record(uint32_t type, uint32_t id, uint64_t vp, uint64_t unit, uint64_t arg, uint64_t site, uint64_t count)
{
    const uint64_t head = load(HEAD);
    while (head - load(TAIL) >= RING_BYTES)
        pause_unless_refused();
    const uint64_t kind = type | (count ? 1u << 6 : 0) | id << 10;
    const uint64_t words[8] = {now(CLOCK_MONOTONIC), kind << 32 | 4242, vp, unit, arg, site, count};
    memcpy(segment + SLOTS + head % RING_BYTES, words, sizeof words);
    store(HEAD, head + RECORD_BYTES);
}

static void describe(uint32_t version)
{
    const uint64_t start = now(CLOCK_MONOTONIC);
    put(0, MAGIC, 8);
    put(8, version, 4);
    put(12, (uint64_t)getpid(), 4);
    put(16, start, 8); /* the run's id */
    put(24, RINGS, 4);
    put(28, RECORD_BYTES, 4);
    put(32, RING_BYTES, 8);
    put(40, NAMES_BYTES, 8);
    put(48, start, 8);
    put(56, start, 8);
    put(64, now(CLOCK_REALTIME), 8);
    put(72, name("old"), 4);
    put(76, blob("old\0--flag", 11), 4);
    put(80, 1, 1); /* the monotonic clock */
    put(81, 1, 1); /* portable rings */
    put(82, 1, 1); /* block */
    put(83, 1, 1); /* call paths */
    put(84, 3, 1); /* full detail */
    store(GATE, UINT64_C(1) << 34 | UINT64_C(3) << 32 | 0x1fffffe);
    put(COLUMNS, 1, 4);
    put(COUNTERS, name("page-faults"), 4);
    put(COUNTERS + 4, name("read"), 4);
    put(ANNOTATIONS, name("value"), 4);
    put(ANNOTATIONS + 4, name("key"), 4);
    const struct {
        uint64_t base, build_id_length;
        char build_id_and_path[16];
    } module = {0x10000, 2, "\xab\xcd/opt/libold.so"};
    put(MODULES, blob(&module, sizeof module), 4);
}

static int hand_over(const char *path, int fd, uint64_t version, uint64_t oldest)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    uint64_t hello[2] = {MAGIC, oldest << 32 | version};
    struct iovec data = {hello, sizeof hello};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *const rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    connection = socket(AF_UNIX, SOCK_STREAM, 0);
    return connect(connection, (struct sockaddr *)&address, sizeof address) == 0 &&
           sendmsg(connection, &message, 0) == sizeof hello;
}

int main(int argc, char **argv)
{
    const int fd = memfd_create("ticktrail", MFD_ALLOW_SEALING);
    if (argc != 4 || ftruncate(fd, END) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return 1;
    segment = mmap(NULL, END, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    const uint32_t version = (uint32_t)strtoul(argv[2], NULL, 10);
    describe(version);
    if (!hand_over(argv[1], fd, version, strtoul(argv[3], NULL, 10)))
        return 1;

    const uint64_t frames[2] = {UINT64_C(1) << 62 | 0x1a2b, 0xdead};
    const uint64_t path = UINT64_C(2) << 62 | blob(frames, sizeof frames), text = UINT64_C(3) << 62 | name("called");
    record(WORK_START, 0, 7, 0, 0, 0, 10);
    record(WORK_END, name("old.request"), 7, 0, 0, path, 25);
    store(DROPPED, 5);
    record(LOST, 0, 0, NO_UNIT, 5, 0, 0);
    store(NOTED, 5);
    const uint32_t lap = name("lap");
    for (uint64_t i = 0; i < 200; i++)
        record(MARK, lap, 0, NO_UNIT, i, i % 2 ? text : frames[0], 0);

    /* What the inline test in trace.h reads: spans, and the units that they lie in. */
    while ((load(GATE) & 0x301fffffe) != 0x101e00018)
        pause_unless_refused();
    store(EXIT_TICKS, now(CLOCK_MONOTONIC));
    __atomic_store_n((uint32_t *)(segment + EXITED), 1, __ATOMIC_RELEASE);
    return 0;
}
