/* replay RUNS RINGS EVENTS: hands the collector full segments, as from a machine with many cores. Each event is on a
 * ring chosen at random, which is the worst case for the merge. */
#include "shm/handshake.h"
#include "shm/segment.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define TICKS_APART 8

static void fill(char *memory, const tt_shape_t *shape, uint64_t events)
{
    const tt_layout_t layout = tt_layout(shape);
    tt_header_t *const header = (tt_header_t *)memory;
    tt_ring_t *const rings = (tt_ring_t *)(memory + layout.rings);
    header->identity = (tt_identity_t){.magic = TT_SEGMENT_MAGIC,
                                       .version = TT_SEGMENT_VERSION,
                                       .shape = *shape,
                                       .start = tt_clock_sync(TT_CLOCK_COUNTER),
                                       .detail = TT_DETAIL_FULL};
    header->exited = 1;
    uint64_t random = 1;
    for (uint64_t i = 0; i < events; i++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        const uint32_t ring = (uint32_t)(random >> 33) % (shape->ring_count - 1);
        const uint64_t head = atomic_fetch_add(&rings[ring].head, TT_RECORD_NARROW);
        const tt_record_t record = {.ticks = header->identity.start.ticks + i * TICKS_APART,
                                    .tid = 1000 + ring,
                                    .kind = TT_MARK,
                                    .vp = 1 + ring,
                                    .unit = head / 256,
                                    .arg = i};
        memcpy(memory + layout.slots + ring * shape->ring_bytes + head, &record, TT_RECORD_NARROW);
    }
    while (tt_counter_read() < header->identity.start.ticks + events * TICKS_APART)
        continue;
}

static int make_segment(uint32_t rings, uint64_t events)
{
    tt_shape_t shape = {rings + 1, TT_RECORD_NARROW, TT_MIN_RING_BYTES, TT_MIN_NAMES_BYTES};
    while (shape.ring_bytes < 2 * TT_RECORD_NARROW * events / rings)
        shape.ring_bytes *= 2;
    const uint64_t bytes = tt_layout(&shape).end;
    const int fd = memfd_create("replay", MFD_ALLOW_SEALING);
    if (ftruncate(fd, (off_t)bytes) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return -1;
    char *const memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return -1;
    fill(memory, &shape, events);
    return fd;
}

int main(int argc, char **argv)
{
    static int segments[1024];
    tt_places_t places;
    const uint64_t runs = argc == 4 ? strtoull(argv[1], NULL, 10) : 0;
    if (runs < 1 || runs > 1024 || !tt_find_places(NULL, &places))
        return 2;
    for (uint64_t i = 0; i < runs; i++)
        segments[i] = make_segment((uint32_t)strtoul(argv[2], NULL, 10), strtoull(argv[3], NULL, 10) / runs);
    for (uint64_t i = 0; i < runs; i++) {
        const int connection = socket(AF_UNIX, SOCK_STREAM, 0);
        if (segments[i] < 0 || connect(connection, (const struct sockaddr *)places.address, sizeof places.address[0]) ||
            !tt_send_hello(connection, segments[i])) {
            perror("replay");
            return 1;
        }
    }
    return 0;
}
