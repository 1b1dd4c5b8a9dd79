/* libFuzzer targets for all that a client can give the collector; TT_FUZZ_TARGET names one. Each input goes through
 * real sockets to the collector's own loop, and whatever comes back to a reader must be JSON. A target that
 * begins with "kept-" meets a flight recorder, which writes its snapshots into the current folder. */
#include "base/alloc.h"
#include "daemon/server/admission.h"
#include "shm/handshake.h"
#include "tests/check.h"
#include "tests/faults/fuzz_parsers.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define RECORDS 4
#define NAMES_BYTES 256
#define KEPT_PREFIX "kept-"

static server_t server;
static const tt_shape_t shape = {2, TT_RECORD_NARROW, TT_MIN_RING_BYTES, TT_MIN_NAMES_BYTES};
static const tt_hello_t hello = {TT_SEGMENT_MAGIC, TT_SEGMENT_VERSION, 1};
static const char tail[] = "{\"request\":\"tail\",\"wall\":true}\n";

static tt_name_t put_name(char *names, tt_name_t id, const void *bytes, uint32_t length)
{
    memcpy(names + 4 * id, &(uint32_t){tt_name_word(id, length)}, sizeof(uint32_t));
    memcpy(names + 4 * id + 4, bytes, length);
    return id;
}

static void fill_segment(char *memory, tt_layout_t layout)
{
    char *const names = memory + layout.names;
    const tt_name_t name = put_name(names, 1, "rank", 4);
    const struct {
        tt_module_head_t head;
        char rest[8];
    } module = {{4096, 2}, "id/a/lib"};
    *(tt_name_t *)(memory + layout.modules) = put_name(names, 8, &module, sizeof module);
    const uint64_t frames[] = {tt_site(TT_SITE_MODULE, 16), 32};
    const uint64_t sites[RECORDS] = {frames[0], tt_site(TT_SITE_PATH, put_name(names, 24, frames, sizeof frames)),
                                     tt_site(TT_SITE_TEXT, name)};
    tt_header_t *const header = (tt_header_t *)memory;
    header->identity = (tt_identity_t){.magic = TT_SEGMENT_MAGIC, .shape = shape, .program = name, .command = name};
    header->identity.clock = TT_CLOCK_MONOTONIC;
    header->counter_columns = 1;
    header->counters[0] = (tt_counter_entry_t){name, name, name};
    header->annotations[0] = (uint64_t)name << 32 | name;
    for (uint32_t ring = 0; ring < shape.ring_count; ring++) {
        ((tt_ring_t *)(memory + layout.rings))[ring].head = RECORDS * TT_RECORD_NARROW;
        for (uint32_t i = 0; i < RECORDS; i++) {
            const tt_record_t record = {i + 1, 7, tt_kind(sites[i] ? TT_MARK : TT_LOST, name), 1, 2, 3, sites[i], {0}};
            memcpy(memory + layout.slots + ring * shape.ring_bytes + i * TT_RECORD_NARROW, &record, TT_RECORD_NARROW);
        }
    }
}

/* A sound segment, with `damage` laid over the parts that are in use. */
static int make_segment(const uint8_t *damage, size_t size)
{
    const tt_layout_t layout = tt_layout(&shape);
    const int fd = memfd_create("fuzzed", MFD_ALLOW_SEALING);
    CHECK(ftruncate(fd, (off_t)layout.end) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    char *const memory = mmap(NULL, layout.end, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(memory != MAP_FAILED);
    fill_segment(memory, layout);
    const uint64_t parts[][2] = {{layout.slots, RECORDS * TT_RECORD_NARROW},
                                 {layout.names, NAMES_BYTES},
                                 {layout.modules, 16},
                                 {layout.rings, 16},
                                 {0, offsetof(tt_header_t, annotations[2])},
                                 {layout.checkpoints, TT_CHECKPOINT_BYTES(2)},
                                 {offsetof(tt_header_t, snapshot_ticks), 16},
                                 {layout.slots + shape.ring_bytes, RECORDS * TT_RECORD_NARROW}};
    for (size_t part = 0, used = 0; part < sizeof parts / sizeof parts[0]; part++)
        for (uint64_t i = 0; i < parts[part][1] && used < size; i++)
            ((uint8_t *)memory)[parts[part][0] + i] ^= damage[used++];
    munmap(memory, layout.end);
    return fd;
}

/* Returns whether any client is left. */
static bool turn(void)
{
    io_wait(&server.io, 0);
    admission_step(&server, tt_host_ns());
    live_flush(&server.runs.live);
    return clients_step(&server, tt_host_ns()) != UINT64_MAX;
}

/* Takes `segment`, which may be -1. Returns the client's end. */
static int call(const void *bytes, size_t size, int segment)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof segment)] = {0};
    struct cmsghdr *const rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof segment), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &segment, sizeof segment);
    const struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size},
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = segment >= 0 ? sizeof control : 0};
    CHECK_EQ(sendmsg(ends[0], &message, 0), size);
    if (segment >= 0)
        close(segment);
    clients_add(&server, ends[1]);
    return ends[0];
}

/* `fd` must not block. */
static void check_lines(int fd)
{
    static char text[1 << 20];
    size_t size = 0;
    for (ssize_t length; turn(), turn(), (length = read(fd, text + size, sizeof text - size)) > 0;)
        size += (size_t)length;
    for (const char *line = text, *end; line < text + size; line = end + 1) {
        CHECK((end = memchr(line, '\n', (size_t)(text + size - line))));
        const char *parsed = NULL;
        cJSON *const object = cJSON_ParseWithLengthOpts(line, (size_t)(end - line), &parsed, false);
        CHECK(cJSON_IsObject(object) && parsed == end);
        cJSON_Delete(object);
    }
}

static void check_and_remove_snapshots(void)
{
    glob_t found = {0};
    char *const pattern = xprintf("%s/*", server.options.out);
    glob(pattern, 0, NULL, &found);
    free(pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const int folder = open(found.gl_pathv[i], O_RDONLY), events = openat(folder, "events.jsonl", O_RDONLY);
        cJSON *const document = folder_read_json(folder, "run.json");
        CHECK(events >= 0 && origin_is_snapshot(document));
        check_lines(events);
        cJSON_Delete(document);
        CHECK(close(events) == 0 && parts_empty_folder(folder) && close(folder) == 0 && rmdir(found.gl_pathv[i]) == 0);
    }
    globfree(&found);
    CHECK(!server.snapshots.first && !server.snapshots.totals.failed && !server.runs.watches.quotas.used);
    map_free(&server.snapshots.limiter.accounts); /* or only the first inputs would get any */
}

static void start_server(bool keeps_window)
{
    options_t options = options_defaults;
    options.formats = keeps_window ? options.formats : 0;
    if (keeps_window) {
        CHECK(tt_parse_keep("1h", &options.keep) && !tt_triggers_add(&options.triggers, "mark:ra*") &&
              !tt_triggers_add(&options.triggers, "*>1ns") && !tt_triggers_add(&options.triggers, "*>1"));
        static char out[] = "out.XXXXXX"; /* targets may run side by side */
        CHECK((options.out = mkdtemp(out)));
        folder_claim_output(&options);
    }
    server_init(&server, options);
    io_init(&server.io, IO_PLAIN);
}

static int lowest_free_descriptors(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && close(ends[1]) == 0);
    return ends[0] + ends[1];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *target = getenv("TT_FUZZ_TARGET");
    CHECK(target);
    if (fuzz_parser(target, data, size))
        return 0;
    const bool keeps_window = !strncmp(target, KEPT_PREFIX, strlen(KEPT_PREFIX));
    target += keeps_window ? strlen(KEPT_PREFIX) : 0;
    if (!server.io.backend)
        start_server(keeps_window);
    const int free_before = lowest_free_descriptors();
    const int segment = !strcmp(target, "segment") ? make_segment(data, size) : make_segment(NULL, 0);
    const int program = !strcmp(target, "handshake") ? call(data, size, segment) : call(&hello, sizeof hello, segment);
    if (keeps_window) /* a request for a snapshot needs a run that has begun */
        turn();
    const int reader = !strcmp(target, "request") ? call(data, size, -1) : call(tail, strlen(tail), -1);
    turn();
    const int asker = call("{\"request\":\"status\"}\n", 21, -1);
    close(program);
    for (; server.runs.first; turn())
        for (run_t *run = server.runs.first; run; run = run->next)
            run_stop(run);
    check_lines(reader);
    check_lines(asker);
    close(reader);
    close(asker);
    while (turn())
        continue;
    if (keeps_window)
        check_and_remove_snapshots();
    CHECK_EQ(lowest_free_descriptors(), free_before);
    return 0;
}
