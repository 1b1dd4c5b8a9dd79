/* Scenarios for counting. The first counter is the one that they check, through tt_counters_read(). */
#include "tests/check.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ticktrail/trace.h>
#include <unistd.h>

static long argument;

static bool is_counting(void)
{
    tt_counters_t counters = {0};
    CHECK_EQ(tt_counters_read(&counters), 0);
    return counters.measured & 1;
}

/* A sanitizer would touch its own pages too. */
static __attribute__((noinline, no_sanitize("address", "thread"))) void touch_pages(size_t count)
{
    const size_t page = (size_t)getpagesize();
    const tt_name_t name = tt_name("touch");
    volatile char *const area = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED);
    madvise((void *)area, count * page, MADV_NOHUGEPAGE);
    tt_begin(name, count);
    for (size_t i = 0; i < count; i++)
        area[i * page] = 1;
    tt_end(name, count);
    munmap((void *)area, count * page);
}

static void pages(void)
{
    touch_pages(1); /* brings in the code */
    touch_pages(1000);
}

static void in_thread(void *(*function)(void *), void *value)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, function, value), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

static void *read_into(void *counters)
{
    CHECK_EQ(tt_counters_read(counters), 0);
    return NULL;
}

static void deltas(void)
{
    tt_counters_t counters = {0};
    CHECK_EQ(tt_counters_read(NULL), EINVAL);
    touch_pages(1);
    read_into(&counters);
    CHECK(counters.count == 1 && counters.measured == 1 && strcmp(counters.name[0], "page-faults") == 0);
    CHECK(counters.delta_measured == 0 && counters.elapsed_ns == 0 && counters.tid == (uint32_t)gettid());
    const tt_counters_t first = counters;
    touch_pages(500);
    read_into(&counters);
    CHECK(counters.delta_measured == 1 && counters.delta[0] >= 500 && counters.delta[0] < 600);
    CHECK_EQ(counters.value[0] - first.value[0], counters.delta[0]);
    CHECK(counters.elapsed_ns > 0 && counters.elapsed_ns == counters.timestamp_ns - first.timestamp_ns);
    in_thread(read_into, &counters);
    CHECK(counters.measured == 1 && counters.delta_measured == 0);
}

/* Descriptors and mappings of perf events. */
static int perf_objects(void)
{
    int count = 0;
    char line[512];
    DIR *const descriptors = opendir("/proc/self/fd");
    FILE *const maps = fopen("/proc/self/maps", "r");
    CHECK(descriptors && maps);
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        const ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, line, sizeof line);
        count += length > 0 && memmem(line, (size_t)length, "perf_event", 10);
    }
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "perf_event") != NULL;
    closedir(descriptors);
    fclose(maps);
    return count;
}

static void *count_once(void *unused)
{
    CHECK(is_counting());
    return unused;
}

static void churn(void)
{
    const int before = perf_objects();
    for (long i = 0; i < argument; i++)
        in_thread(count_once, NULL);
    CHECK_EQ(perf_objects(), before);
}

static void *count_and_vanish(void *unused)
{
    count_once(unused);
    syscall(SYS_exit, 0);
    return unused;
}

/* Threads that run no destructor. */
static void vanish(void)
{
    for (int i = 0; i < 300; i++)
        in_thread(count_and_vanish, NULL);
    CHECK(perf_objects() < 30);
}

static void count_in_destructor(void *unused)
{
    count_once(unused);
}

static void *count_and_set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return count_once(NULL);
}

static void destructor(void)
{
    pthread_key_t key;
    CHECK_EQ(pthread_key_create(&key, count_in_destructor), 0);
    in_thread(count_and_set_key, &key);
    CHECK_EQ(perf_objects(), 0);
}

static void on_signal(int number)
{
    errno = EXDEV;
    tt_mark(0, (uint64_t)number);
    CHECK_EQ(is_counting(), argument);
    CHECK_EQ(errno, EXDEV);
}

static void *start_in_handler(void *unused)
{
    raise(SIGUSR1);
    return count_once(unused);
}

/* The argument says whether a handler can open the counters. */
static void handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    in_thread(start_in_handler, NULL);
}

static void *count_while_cancelled(void *reached)
{
    pthread_cancel(pthread_self());
    count_once(NULL);
    *(bool *)reached = true;
    return NULL;
}

static void cancelled(void)
{
    bool reached = false;
    in_thread(count_while_cancelled, &reached);
    CHECK(reached);
}

/* Every number that a counter had becomes a pipe with one byte in it. */
static void *take_descriptors(void *ends)
{
    const int *const pipe_ends = ends;
    char path[64], target[64];
    CHECK(is_counting());
    for (int fd = 3; fd < 2048; fd++) {
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        const ssize_t length = readlink(path, target, sizeof target);
        if (length > 0 && memmem(target, (size_t)length, "perf_event", 10))
            argument = dup2(pipe_ends[0], fd);
    }
    tt_mark(tt_name("taken"), 0);
    CHECK(argument > 0 && !is_counting());
    return NULL;
}

static void reuse(void)
{
    int ends[2];
    char byte;
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "x", 1) == 1);
    in_thread(take_descriptors, ends);
    CHECK_EQ(read((int)argument, &byte, 1), 1);
}

static pthread_barrier_t all_started;

static void *mark_and_wait(void *unused)
{
    tt_mark(tt_name("crowd"), 0);
    pthread_barrier_wait(&all_started);
    pthread_barrier_wait(&all_started);
    return unused;
}

/* More threads than descriptors; the program must still get most of its own. */
static void crowd(void)
{
    enum { THREADS = 100, LIMIT = 64 };
    pthread_t threads[THREADS];
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);
    pthread_barrier_init(&all_started, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, mark_and_wait, NULL), 0);
    pthread_barrier_wait(&all_started);
    int opened = 0;
    while (dup(STDERR_FILENO) >= 0)
        opened++;
    CHECK(opened > LIMIT / 2);
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* The argument says whether a child can count. */
static void forks(void)
{
    int status;
    pages();
    const int held = perf_objects();
    const pid_t child = fork();
    if (child == 0) {
        pages();
        CHECK_EQ(is_counting(), argument);
        CHECK(perf_objects() <= held);
        exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(is_counting());
}

/* The first counter must keep rising as the thread changes CPU. */
static void migrate(void)
{
    tt_counters_t counters = {0};
    for (int round = 0; round < 200; round++) {
        cpu_set_t one = {0};
        CPU_SET(round % 2, &one);
        CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
        for (volatile int step = 0; step < 10000; step++)
            continue;
        read_into(&counters);
        CHECK(round == 0 || ((counters.delta_measured & 1) && counters.delta[0] > 0 && counters.delta[0] < INT32_MAX));
    }
}

static void cpu_time(void)
{
    const tt_name_t name = tt_name("nap");
    printf("%d\n", tt_record_cpu_time());
    for (int i = 0; i < 2000; i++) {
        tt_begin(0, 0);
        tt_end(0, 0);
    }
    usleep(1000);
    tt_begin(name, 0);
    usleep(200000);
    tt_end(name, 0);
}

/* Runs another scenario under a filter that kills for perf_event_open, as systemd's can. */
static void filtered(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof code / sizeof *code, code}), 0);
    tt_mark(0, 0);
    execl("/proc/self/exe", "counted", "pages", NULL);
    CHECK(!"exec");
}

/* Takes the whole PMU for a while. Only for the emulated machine, whose one CPU is ours to fill. */
static void evicted(void)
{
    const struct perf_event_attr rival = {
        .size = sizeof rival, .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS, .pinned = 1};
    int rivals[8];
    tt_mark(tt_name("before"), 0);
    for (int i = 0; i < 8; i++)
        CHECK((rivals[i] = (int)syscall(SYS_perf_event_open, &rival, -1, 0, -1, 0)) >= 0);
    usleep(20000);
    for (int i = 0; i < 8; i++)
        close(rivals[i]);
    usleep(20000);
    tt_mark(tt_name("after"), 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } scenarios[] = {{"pages", pages},           {"deltas", deltas},     {"churn", churn},         {"vanish", vanish},
                     {"destructor", destructor}, {"handler", handler},   {"reuse", reuse},         {"crowd", crowd},
                     {"forks", forks},           {"cpu-time", cpu_time}, {"cancelled", cancelled}, {"evicted", evicted},
                     {"filtered", filtered},     {"migrate", migrate}};
    argument = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].function();
            return 0;
        }
    }
    return 2;
}
