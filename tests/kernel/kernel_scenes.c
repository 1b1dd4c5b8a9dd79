/* kernel_scenes SCENE [ARGUMENT]: plain programs whose kernel events are known. They burn CPU time, not wall time. */
#include "tests/check.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define MS 1000000L

static const char *argument = "";
static volatile long sink;
static int ends[2], back[2];

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static NOINLINE void burn(long ms)
{
    for (const long until = cpu_ns() + ms * MS; cpu_ns() < until;)
        for (int i = 0; i < 50000; i++)
            sink = i;
}

static NOINLINE void nap(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * MS}, NULL);
    sink++;
}

static pthread_t start(void *(*function)(void *), void *value)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, function, value), 0);
    return thread;
}

static void tell(const char *word)
{
    puts(word);
    fflush(stdout);
}

static void await_line(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
        continue;
}

static void await_block(pid_t tid)
{
    char path[64], text[256];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)tid);
    do {
        nap(1);
        const int fd = open(path, O_RDONLY);
        memset(text, 0, sizeof text);
        CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0);
        close(fd);
    } while (!strstr(text, ") S "));
}

static NOINLINE void inner(void)
{
    burn(100);
    sink++;
}

static NOINLINE void outer(void)
{
    inner();
    sink++;
}

static void *named_worker(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    outer();
    return unused;
}

static void stacks(void)
{
    pthread_join(start(named_worker, NULL), NULL);
}

static NOINLINE void recurse(int depth) // NOLINT(misc-no-recursion)
{
    volatile unsigned char frame[1024];
    frame[0] = 0;
    if (depth)
        recurse(depth - 1);
    else
        burn(50);
    sink = frame[0];
}

static void deep(void)
{
    recurse(100);
}

static void on_signal(int number)
{
    burn(50);
    sink = number;
}

static NOINLINE void signalled(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    sink++;
}

static void vdso(void)
{
    struct timespec now;
    for (const long until = cpu_ns() + 100 * MS; cpu_ns() < until;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* Made-up code with a frame record, which calls its second argument. */
static NOINLINE void jit(void)
{
#if defined(__x86_64__)
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#else
    static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *const memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    memcpy(memory, code, sizeof code);
    CHECK(mprotect(memory, 4096, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(memory, memory + sizeof code);
    const pid_t child = fork();
    if (child == 0) {
        printf("%d %lu\n", (int)getpid(), (unsigned long)memory);
        ((void (*)(long, void (*)(long)))memory)(50, burn);
        exit(0);
    }
    waitpid(child, NULL, 0);
}

static void plugin(void)
{
#ifndef IS_STATIC
    void *const library = dlopen(argument, RTLD_NOW);
    CHECK(library);
    ((void (*)(void (*)(long)))dlsym(library, "plugin_call"))(burn);
#endif
}

/* The main thread waits in each way in turn, until `waker` has seen it blocked. */
static _Atomic uint32_t word;
static _Atomic int turn;
static int sockets[2];

static void await_turn(int wanted, long ms)
{
    while (turn != wanted)
        nap(1);
    await_block(getpid());
    nap(ms);
}

static void *waker(void *unused)
{
    const long ms = strtol(argument, NULL, 10);
    prctl(PR_SET_NAME, "waker");
    await_turn(1, ms);
    word = 1;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    for (int i = 2; i <= 4; i++) {
        await_turn(i, ms);
        CHECK(write(i == 4 ? sockets[0] : ends[1], "x", 1) == 1);
    }
    return unused;
}

static void connect_over_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    sockets[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(sockets[0], (struct sockaddr *)&address, sizeof address) == 0);
    sockets[1] = accept(listener, NULL, NULL);
}

static NOINLINE void waits(void)
{
    char byte;
    CHECK(pipe(ends) == 0);
    connect_over_loopback();
    const pthread_t thread = start(waker, NULL);
    turn = 1;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
    turn = 2;
    CHECK(syscall(SYS_read, ends[0], &byte, 1) == 1);
    turn = 3;
    CHECK(ppoll(&(struct pollfd){ends[0], POLLIN, 0}, 1, NULL, NULL) == 1);
    turn = 4;
    CHECK(recv(sockets[1], &byte, 1, 0) == 1);
    pthread_join(thread, NULL);
    nap(1 + strtol(argument, NULL, 10));
}

static void pin(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

static _Atomic bool is_done;

static void *sleeper(void *unused)
{
    prctl(PR_SET_NAME, "sleeper");
    for (long i = 0; i < 5; i++)
        nap(strtol(argument, NULL, 10));
    is_done = true;
    return unused;
}

/* The timer's interrupt lands on a thread that has nothing to do with it. */
static void bystander(void)
{
    pin();
    const pthread_t thread = start(sleeper, NULL);
    while (!is_done)
        burn(1);
    pthread_join(thread, NULL);
}

static void *echo(void *unused)
{
    for (char byte; read(ends[0], &byte, 1) == 1;)
        CHECK(write(back[1], &byte, 1) == 1);
    return unused;
}

static void play(long least)
{
    char byte = 0;
    CHECK(pipe(ends) == 0 && pipe(back) == 0);
    const pthread_t thread = start(echo, NULL);
    for (long i = 0; i < least || !is_done; i++)
        CHECK(write(ends[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    close(ends[1]);
    pthread_join(thread, NULL);
}

static _Atomic int dozing;

static void *doze(void *unused)
{
    dozing++;
    nap(600000);
    return unused;
}

/* Five threads fall asleep in mid-storm. They stay so until the input ends, however far behind the recorder is. */
static void storm(void)
{
    pin();
    is_done = true;
    for (int i = 0; i < 5; i++) {
        play(4000);
        start(doze, NULL);
        while (dozing == i)
            sched_yield();
    }
    play(4000);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 10) == 0)
        prctl(PR_SET_NAME, "calm");
}

static void flood(void)
{
    pin();
    is_done = true;
    tell("ready");
    await_line();
    play(strtol(argument, NULL, 10));
    tell("done");
    await_line();
    burn(20);
}

static void *exec_true(void *unused)
{
    execlp("true", "true", (char *)NULL);
    return unused;
}

static void thread_execs(void)
{
    start(exec_true, NULL);
    pause();
}

static void *brief(void *unused)
{
    burn(3);
    return unused;
}

static _Atomic int bred;

static void *breeder(void *unused)
{
    prctl(PR_SET_NAME, "breeder");
    for (; !is_done; bred++)
        pthread_join(start(brief, NULL), NULL);
    return unused;
}

static void *idler(void *unused)
{
    prctl(PR_SET_NAME, "idler");
    char byte;
    CHECK(read(ends[0], &byte, 1) == 0);
    return unused;
}

/* Starts threads all the time. At the first line it wakes its idlers and runs a child, and at the second it ends. */
static void server(void)
{
    pthread_t idlers[50];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    const pthread_t thread = start(breeder, NULL);
    for (size_t i = 0; i < sizeof idlers / sizeof *idlers; i++)
        idlers[i] = start(idler, NULL);
    tell("ready");
    await_line();
    close(ends[1]);
    for (size_t i = 0; i < sizeof idlers / sizeof *idlers; i++)
        pthread_join(idlers[i], NULL);
    for (const int before = bred; bred < before + 2;)
        usleep(1000);
    outer();
    if (fork() == 0)
        exec_true(NULL);
    wait(NULL);
    tell("done");
    await_line();
    is_done = true;
    pthread_join(thread, NULL);
}

static void on_request(void)
{
    tell("ready");
    await_line();
    outer();
}

static void spin(void)
{
    burn(strtol(argument, NULL, 10));
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                                    \
    {                                                                                                                  \
#name, name                                                                                                    \
    }
    static const struct {
        const char *name;
        void (*function)(void);
    } scenes[] = {SCENE(stacks), SCENE(deep),       SCENE(signalled), SCENE(vdso),        SCENE(jit),
                  SCENE(plugin), SCENE(waits),      SCENE(bystander), SCENE(storm),       SCENE(flood),
                  SCENE(server), SCENE(on_request), SCENE(spin),      SCENE(thread_execs)};
    argument = argc > 2 ? argv[2] : argument;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].function();
            return 0;
        }
    return 2;
}
