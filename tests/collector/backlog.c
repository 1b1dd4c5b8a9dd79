/* backlog RINGS EVENTS: hands the collector full rings, the same on every call. They have all that could upset a merge
 * in slices: equal times, times that step back, gaps, pauses, and rings of very different pace. */
#include "shm/handshake.h"
#include "shm/segment.h"
#include "tests/check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NAMES = 40, NAME_WORDS = 64 };

static void write_names(uint32_t *words)
{
    for (uint32_t i = 1; i <= NAMES; i++) {
        words[i * NAME_WORDS] = tt_name_word(i * NAME_WORDS, i * i / 8 + 1);
        memset(&words[i * NAME_WORDS + 1], 'A' + (int)i, i * i / 8 + 1);
    }
}

static void write_events(char *memory, const tt_shape_t *shape, uint64_t ticks, uint64_t count)
{
    const tt_layout_t layout = tt_layout(shape);
    tt_ring_t *const rings = (tt_ring_t *)(memory + layout.rings);
    unsigned seed = 1;
    for (uint64_t i = 0; i < count; i++) {
        const uint32_t busy =
            i / 30000 % 2 ? shape->ring_count - 1 : 1 + (uint32_t)rand_r(&seed) % (shape->ring_count - 1);
        const uint32_t ring = (uint32_t)rand_r(&seed) % busy, rare = (uint32_t)rand_r(&seed) % 40000;
        const uint32_t name = (1 + (uint32_t)rand_r(&seed) % NAMES) * NAME_WORDS;
        ticks += rare == 0 ? 1000000 : (uint32_t)rand_r(&seed) % 3;
        tt_record_t record = {.ticks = ticks - (rare == 1 ? 5000 : 0),
                              .tid = 100 + ring,
                              .kind = tt_kind(TT_BEGIN + (uint32_t)rand_r(&seed) % 3, name),
                              .arg = i,
                              .site = (uint32_t)rand_r(&seed) % 50};
        if (rare == 2)
            record =
                (tt_record_t){.ticks = ticks, .kind = TT_LOST, .arg = atomic_fetch_add(&rings[ring].dropped, 7) + 7};
        memcpy(memory + layout.slots + ring * shape->ring_bytes + rings[ring].head, &record, TT_RECORD_NARROW);
        rings[ring].head += TT_RECORD_NARROW;
    }
}

int main(int argc, char **argv)
{
    tt_places_t places;
    CHECK(argc == 3 && tt_find_places(NULL, &places));
    const tt_shape_t shape = {(uint32_t)strtoul(argv[1], NULL, 10) + 1, TT_RECORD_NARROW, 16 << 20, TT_MIN_NAMES_BYTES};
    const tt_layout_t layout = tt_layout(&shape);
    const int fd = memfd_create("backlog", MFD_ALLOW_SEALING);
    CHECK(ftruncate(fd, (off_t)layout.end) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    char *const memory = mmap(NULL, layout.end, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(memory != MAP_FAILED);
    tt_clock_init();
    const uint64_t start = tt_host_ns() - TT_NS_PER_S;
    *(tt_header_t *)memory = (tt_header_t){.identity = {.magic = TT_SEGMENT_MAGIC,
                                                        .version = TT_SEGMENT_VERSION,
                                                        .shape = shape,
                                                        .start = {start, start},
                                                        .clock = TT_CLOCK_MONOTONIC,
                                                        .portable = true, /* so that no host_steal line comes */
                                                        .detail = TT_DETAIL_FULL},
                                           .gate = tt_gate(TT_DETAIL_FULL, 1),
                                           .exited = 1};
    write_names((uint32_t *)(memory + layout.names));
    write_events(memory, &shape, start + 10000, strtoull(argv[2], NULL, 10));
    const int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(connection, (const struct sockaddr *)places.address, sizeof places.address[0]) == 0);
    CHECK(tt_send_hello(connection, fd));
    return 0;
}
