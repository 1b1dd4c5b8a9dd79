/* Writes the runs of an MPI job, the same on any machine, and prints how many events they have.
 *
 *     job FOLDER RANKS EVENTS SLOW_RANK HOSTS
 *
 * In each step a rank computes, swaps halos with four neighbours, computes again and joins an allreduce. The slow
 * rank's first stretch takes half as long again. Host H's clock is H % 5 times 50 ms ahead, and gains H % 7 times 10
 * ppm.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { NEIGHBORS = 4, ROW = 32, EVENTS_A_STEP = 8 * NEIGHBORS + 5, WORLD = 1, PEERS = 1000000, HALO_BYTES = 8192 };
enum { INIT_NS = 200000000, STENCIL_NS = 2000000, RESIDUAL_NS = 200000, TICK_NS = 200, LATENCY_NS = 5000 };
enum { POSTING_NS = 6 * NEIGHBORS * TICK_NS, CPU_READING_GAP_NS = 100000 };

static uint64_t ranks, steps, slow_rank, hosts;

/* Of the rank that is being written. */
static FILE *out;
static uint64_t rank, host, now, seq, cpu_read_at;

static uint64_t noise(uint64_t of, uint64_t step, uint64_t limit)
{
    uint64_t mixed = (of * steps + step + 1) * UINT64_C(0x9e3779b97f4a7c15) + limit;
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed >> 32) % limit;
}

/* Opposite sides differ in their lowest bit. */
static uint64_t neighbor(uint64_t of, uint64_t side)
{
    const uint64_t distance = (side < 2 ? 1 : ROW) % ranks;
    return (of + (side % 2 ? ranks - distance : distance)) % ranks;
}

/* This and the next two are times since the step's start. */
static uint64_t stencil_end(uint64_t of, uint64_t step)
{
    return STENCIL_NS + noise(of, step, STENCIL_NS / 50) + (of == slow_rank ? STENCIL_NS / 2 : 0);
}

static uint64_t halo_arrival(uint64_t of, uint64_t step)
{
    uint64_t last = stencil_end(of, step);
    for (uint64_t side = 0; side < NEIGHBORS; side++) {
        const uint64_t sent = stencil_end(neighbor(of, side), step);
        last = sent > last ? sent : last;
    }
    return last + POSTING_NS + LATENCY_NS;
}

static uint64_t residual_end(uint64_t of, uint64_t step)
{
    return halo_arrival(of, step) + RESIDUAL_NS + noise(of, step, RESIDUAL_NS / 50);
}

static uint64_t own_time(void)
{
    return now + now * (host % 7) / 100000;
}

static void put_if(bool present, uint64_t number, char after)
{
    char digits[21], *at = digits + sizeof digits;
    *--at = after;
    for (; present; present = (number /= 10) != 0)
        *--at = (char)('0' + number % 10);
    fwrite_unlocked(at, 1, (size_t)(digits + sizeof digits - at), out);
}

/* `place` is the cells of the name and the site. Only a span's events have no communicator. */
static void event(const char *type, uint64_t communicator, uint64_t unit, const char *place, uint64_t arg)
{
    const bool reads_cpu = !communicator && now >= cpu_read_at + CPU_READING_GAP_NS;
    cpu_read_at = reads_cpu ? now : cpu_read_at;
    fputs_unlocked(type, out);
    fputs_unlocked(",0,", out);
    put_if(true, seq++, ',');
    put_if(true, own_time(), ',');
    put_if(true, 7000 + rank, ',');
    put_if(communicator, communicator, ',');
    put_if(communicator, unit, ',');
    fputs_unlocked(place, out);
    putc_unlocked(',', out);
    put_if(true, arg, ',');
    put_if(reads_cpu, own_time(), '\n');
    now += TICK_NS;
}

static void collective(const char *place, uint64_t number, uint64_t bytes, uint64_t end)
{
    event("begin", 0, 0, place, bytes);
    event("collective", WORLD, number, "all,", ranks);
    now = end;
    event("end", 0, 0, place, bytes);
}

static void write_step(uint64_t step, uint64_t start, uint64_t end)
{
    now = start + stencil_end(rank, step);
    for (uint64_t side = 0; side < NEIGHBORS; side++) {
        event("begin", 0, 0, "MPI_Irecv,halo+0x1200", HALO_BYTES);
        event("post", WORLD, (side ^ 1) * PEERS + neighbor(rank, side), ",", 0);
        event("end", 0, 0, "MPI_Irecv,halo+0x1200", HALO_BYTES);
    }
    for (uint64_t side = 0; side < NEIGHBORS; side++) {
        event("begin", 0, 0, "MPI_Isend,halo+0x1300", HALO_BYTES);
        event("send", WORLD, side * PEERS + neighbor(rank, side), "start,", HALO_BYTES);
        event("end", 0, 0, "MPI_Isend,halo+0x1300", HALO_BYTES);
    }
    event("begin", 0, 0, "MPI_Waitall,halo+0x1400", 0);
    now = start + halo_arrival(rank, step);
    for (uint64_t side = 0; side < NEIGHBORS; side++) {
        event("receive", WORLD, (side ^ 1) * PEERS + neighbor(rank, side), ",", HALO_BYTES);
        event("complete", WORLD, side * PEERS + neighbor(rank, side), "send,", 0);
    }
    event("end", 0, 0, "MPI_Waitall,halo+0x1400", 0);
    now = start + residual_end(rank, step);
    collective("MPI_Allreduce,halo+0x1500", step, sizeof(double), end + noise(rank, step, LATENCY_NS));
}

static void create(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/halo.%" PRIu64, folder, rank);
    mkdir(path, 0777);
    snprintf(path, sizeof path, "%s/halo.%" PRIu64 "/%s", folder, rank, name);
    if (!(out = fopen(path, "w"))) {
        perror(path);
        exit(1);
    }
}

static void finish(void)
{
    if (ferror(out) || fclose(out) != 0) {
        perror("cannot write the job");
        exit(1);
    }
}

static void write_rank(const char *folder, const uint64_t *starts)
{
    host = rank * hosts / ranks;
    now = seq = cpu_read_at = 0;
    create(folder, "events.csv");
    fputs("type,core,seq,ts,tid,vp,unit,name,site,arg,task-clock\nrun_start,,,0,,,,halo,,,\n", out);
    event("begin", 0, 0, "MPI_Init,halo+0x1100", 0);
    now = starts[0];
    event("end", 0, 0, "MPI_Init,halo+0x1100", 0);
    for (uint64_t step = 0; step < steps; step++)
        write_step(step, starts[step], starts[step + 1]);
    collective("MPI_Finalize,halo+0x1600", steps, 0, starts[steps] + STENCIL_NS);
    fprintf(out, "run_end,,,%" PRIu64 ",,,,exited,,0,\n", own_time());
    finish();
    create(folder, "run.json");
    fprintf(out,
            "{\"format_version\":1,\"run\":\"halo.%" PRIu64 "\",\"id\":\"%" PRIx64 "\",\"program\":\"halo\","
            "\"host\":\"node%" PRIu64 "\",\"rank\":%" PRIu64 ",\"start\":{\"unix_ns\":\"%" PRIu64 "\"},"
            "\"counters\":[{\"name\":\"task-clock\"}],\"annotations\":{\"adapter.mpi\":\"generated\","
            "\"adapter.mpi.messages\":\"1\",\"rank\":\"%" PRIu64 "\",\"ranks\":\"%" PRIu64 "\"},"
            "\"state\":\"exited\",\"totals\":{\"written\":%" PRIu64 "}}\n",
            rank, rank, host, rank, UINT64_C(1800000000000000000) + host % 5 * 50000000, rank, ranks, seq);
    finish();
}

int main(int argc, char **argv)
{
    if (argc != 6 || !(ranks = strtoull(argv[2], NULL, 10)) || !(hosts = strtoull(argv[5], NULL, 10))) {
        fputs("usage: job FOLDER RANKS EVENTS SLOW_RANK HOSTS\n", stderr);
        return 2;
    }
    steps = strtoull(argv[3], NULL, 10) / ranks / EVENTS_A_STEP + 1;
    slow_rank = strtoull(argv[4], NULL, 10);
    uint64_t *const starts = calloc(steps + 1, sizeof *starts);
    if (!starts)
        return 1;
    starts[0] = INIT_NS;
    for (uint64_t step = 0; step < steps; step++) {
        for (uint64_t of = 0; of < ranks; of++) {
            const uint64_t end = starts[step] + residual_end(of, step) + LATENCY_NS;
            starts[step + 1] = end > starts[step + 1] ? end : starts[step + 1];
        }
    }
    for (rank = 0; rank < ranks; rank++)
        write_rank(argv[1], starts);
    free(starts);
    printf("%" PRIu64 "\n", ranks * seq);
    return 0;
}
