/* A traced program that takes the steps named by its arguments, each WORD or WORD=NUMBER. Its marks count up in `arg`.
 * The step `serve` takes further ones from standard input, and answers each with the count so far. */
#include "tests/check.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ticktrail/trace.h>
#include <unistd.h>

#define CHILD_MARKS 100
#define DECOYS 16

static tt_name_t step_name;
static _Atomic uint64_t own_count, *count = &own_count;
static char **later_steps;
static ino_t decoys[DECOYS];

static void mark(long marks)
{
    for (long i = 0; i < marks; i++) {
        tt_mark(step_name, *count);
        ++*count;
    }
}

static void pace(long marks)
{
    for (long i = 0; i < marks; i += 50) {
        mark(50);
        usleep(200);
    }
}

/* For good, until it is told to exit. */
static void trickle(long pause_us)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    do
        mark(5);
    while (sigtimedwait(&stop, NULL, &(struct timespec){.tv_nsec = pause_us * 1000}) < 0);
}

/* Keeps the count in the file count.PID, where it outlives a kill. */
static void publish(long unused)
{
    (void)unused;
    char path[32];
    snprintf(path, sizeof path, "count.%d", (int)getpid());
    const int fd = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(fd, sizeof *count) == 0);
    count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(count != MAP_FAILED && close(fd) == 0);
}

static void quit(long status)
{
    _exit((int)status);
}

static void raise_signal(long number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal((int)number, SIG_DFL);
    raise((int)number);
}

static void have_child(long bare)
{
    const pid_t child = bare ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
    if (child == 0) {
        *count = 0;
        mark(CHILD_MARKS);
        exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *intern_and_mark(void *stop)
{
    for (unsigned i = 0; !atomic_load((_Atomic int *)stop); i++) {
        char text[32];
        snprintf(text, sizeof text, "busy %u", i % 5000);
        tt_value(tt_name(text), i);
        if (i % 16 == 0)
            usleep(50);
    }
    return NULL;
}

static void fork_while_busy(long children)
{
    _Atomic int stop = 0;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, intern_and_mark, &stop) == 0);
    for (long i = 0; i < children; i++)
        have_child(0);
    stop = 1;
    pthread_join(thread, NULL);
}

static void exec(long untraced)
{
    later_steps[-1] = program_invocation_name;
    CHECK((untraced ? execlp("cat", "cat", NULL) : execv("/proc/self/exe", later_steps - 1)) == 0);
}

static void detach(long unused)
{
    (void)unused;
    if (fork() != 0)
        exit(0);
    *count = 0;
}

/* Closes every descriptor past the standard ones, and puts sockets of its own at their numbers. */
static void reuse(long unused)
{
    (void)unused;
    closefrom(3);
    for (int pair[2], i = 0; i < DECOYS; i++) {
        struct stat status;
        CHECK(i % 2 || socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
        CHECK(fstat(3 + i, &status) == 0 && write(3 + i, "d", 1) == 1);
        decoys[i] = status.st_ino;
    }
}

/* Nothing has closed them, read from them or written to them. */
static void inspect(long unused)
{
    (void)unused;
    for (int i = 0; i < DECOYS; i++) {
        struct stat status;
        char bytes[8];
        CHECK(fstat(3 + i, &status) == 0 && status.st_ino == decoys[i]);
        CHECK_EQ(recv(3 + i, bytes, sizeof bytes, MSG_DONTWAIT | MSG_PEEK), 1);
    }
}

static void *mark_once(void *unused)
{
    mark(1);
    return unused;
}

static void churn(long threads)
{
    for (long i = 0; i < threads; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, mark_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
}

static void enter_namespaces(long flags)
{
    CHECK(unshare((int)flags) == 0);
}

static void enter_jail(long unused)
{
    (void)unused;
    CHECK(chroot(".") == 0);
}

static void become_user(long id)
{
    CHECK(setgid((gid_t)id) == 0 && setuid((uid_t)id) == 0);
}

static void limit_descriptors(long most)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0);
}

static void limit_file_size(long most)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){most, most}) == 0);
}

static void take(const char *step);

static void serve(long unused)
{
    (void)unused;
    for (char line[64]; printf("%llu\n", (unsigned long long)*count), fflush(stdout), fgets(line, sizeof line, stdin);)
        take(line);
}

static void take(const char *step)
{
    static const struct {
        const char *word;
        void (*take)(long number);
    } steps[] = {{"mark", mark},       {"pace", pace},          {"trickle", trickle},
                 {"publish", publish}, {"raise", raise_signal}, {"child", have_child},
                 {"exec", exec},       {"detach", detach},      {"busy-forks", fork_while_busy},
                 {"reuse", reuse},     {"inspect", inspect},    {"unshare", enter_namespaces},
                 {"churn", churn},     {"jail", enter_jail},    {"descriptors", limit_descriptors},
                 {"serve", serve},     {"user", become_user},   {"file-size", limit_file_size},
                 {"quit", quit}};
    const size_t length = strcspn(step, "=\n");
    size_t i = 0;
    for (; strlen(steps[i].word) != length || strncmp(steps[i].word, step, length) != 0; i++)
        CHECK(i + 1 < sizeof steps / sizeof steps[0]);
    steps[i].take(step[length] == '=' ? strtol(step + length + 1, NULL, 0) : 0);
}

int main(int argc, char **argv)
{
    step_name = tt_name("step");
    for (later_steps = argv + 1; later_steps < argv + argc;)
        take(*later_steps++);
    return 0;
}
