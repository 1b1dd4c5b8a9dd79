/* record_kernel [-r RATE] [-f FROM_MS] [-t UNTIL_MS] [-u UID] [-e ERRNO] (-p PID | COMMAND...)
 * The recorder without the launcher. It prints its level once its events are open. Under -p, it stops when its standard
 * input closes. -e makes a seccomp filter refuse perf events. */
#include "base/clock.h"
#include "kernel/recorder.h"
#include "tests/check.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void become(uid_t uid)
{
    CHECK(!uid || (setgroups(0, NULL) == 0 && setgid(uid) == 0 && setuid(uid) == 0));
}

static void refuse_perf_events(uint32_t error)
{
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 1, 0),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)};
    const struct sock_fprog filter = {sizeof code / sizeof *code, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static pid_t start_waiting(char **command, uid_t uid, int *go)
{
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    const pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        char byte;
        close(ends[1]);
        if (read(ends[0], &byte, 1) == 1) {
            become(uid);
            execvp(command[0], command);
        }
        _exit(127);
    }
    close(ends[0]);
    *go = ends[1];
    return pid;
}

int main(int argc, char **argv)
{
    recorder_options_t options = {.socket = getenv("TICKTRAIL_SOCKET")};
    uid_t uid = 0;
    CHECK(options.socket);
    for (int flag; (flag = getopt(argc, argv, "+r:f:t:u:p:e:")) != -1;) {
        CHECK(flag != '?');
        const long value = strtol(optarg, NULL, 10);
        if (flag == 'r')
            options.rate_hz = (uint32_t)value;
        else if (flag == 'u')
            uid = (uid_t)value;
        else if (flag == 'e')
            refuse_perf_events((uint32_t)value);
        else if (flag == 'p')
            options.pid = (pid_t)value;
        else
            *(flag == 'f' ? &options.from_ns : &options.until_ns) = monotonic_ns() + (uint64_t)value * 1000000;
    }
    int go = -1, status = 0;
    options.attach = optind == argc;
    if (!options.attach)
        options.pid = start_waiting(argv + optind, uid, &go);
    char text[256];
    const recorder_level_t level = recorder_probe(text, sizeof text);
    recorder_t *const recorder = recorder_open(&options, text, sizeof text);
    if (!recorder) {
        fprintf(stderr, "%s\n", text);
        return 2;
    }
    become(uid);
    puts(level == RECORDER_FULL ? "full" : "user");
    fflush(stdout);
    CHECK(options.attach || write(go, "g", 1) == 1);
    const int result = recorder_run(recorder, options.attach ? STDIN_FILENO : -1);
    CHECK(options.attach || waitpid(options.pid, &status, 0) == options.pid);
    return result ? result : status ? 3 : 0;
}
