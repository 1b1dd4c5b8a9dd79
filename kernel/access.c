#include "kernel/access.h"

#include "base/sysfile.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_open(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int64_t kernel_setting(const char *name, int64_t otherwise)
{
    char path[96], text[32];
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    return tt_read_sysfile(path, text, sizeof text) ? strtoll(text, NULL, 10) : otherwise;
}

/* Only CAP_PERFMON may ask for namespace records, which makes them a test for it. A tracepoint would be one too, but
 * closing that takes tens of milliseconds. */
static int try_event(bool needs_perfmon)
{
    const struct perf_event_attr attributes = {.size = sizeof attributes,
                                               .type = PERF_TYPE_SOFTWARE,
                                               .config = PERF_COUNT_SW_DUMMY,
                                               .disabled = true,
                                               .exclude_kernel = true,
                                               .namespaces = needs_perfmon};
    const int fd = perf_open(&attributes, 0, -1);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

static void advise_on_refusal(int error, int64_t paranoid, char *advice, size_t size)
{
    if (paranoid == INT64_MAX)
        snprintf(advice, size, "this kernel has no perf events: use one built with CONFIG_PERF_EVENTS");
    else if (error == EACCES && paranoid > 2)
        snprintf(advice, size,
                 "perf_event_paranoid is %" PRId64 ": use sudo, or allow perf events with: "
                 "sudo sysctl kernel.perf_event_paranoid=2",
                 paranoid);
    else if (error == EPERM || error == EACCES || error == ENOSYS)
        snprintf(advice, size,
                 "a seccomp filter or a security module refuses perf_event_open: in Docker, add --cap-add PERFMON");
    else
        snprintf(advice, size, "perf_event_open fails: %s", strerror(error));
}

recorder_level_t access_probe(tracepoints_t *tracepoints, char *advice, size_t size)
{
    const int64_t paranoid = kernel_setting("perf_event_paranoid", INT64_MAX);
    const int error = try_event(false);
    if (error) {
        advise_on_refusal(error, paranoid, advice, size);
        return RECORDER_NONE;
    }
    const bool may_trace = paranoid < 0 || try_event(true) == 0;
    const bool is_full = may_trace && tracefs_read(tracepoints);
    snprintf(advice, size, "%s",
             is_full          ? ""
             : geteuid() != 0 ? "use sudo to record wake-ups and the stacks at which threads block"
             : may_trace      ? "mount tracefs on /sys/kernel/tracing to record wake-ups and blocked stacks"
                              : "add the capabilities PERFMON and SYS_ADMIN to record wake-ups and blocked stacks");
    return is_full ? RECORDER_FULL : RECORDER_USER;
}

void access_explain(pid_t pid, int error, char *problem, size_t size)
{
    const bool is_refused = error == EACCES || error == EPERM;
    if (error == ESRCH)
        snprintf(problem, size, "there is no process %d, or it has exited", (int)pid);
    else if (is_refused && kill(pid, 0) != 0 && errno == EPERM)
        snprintf(problem, size, "process %d belongs to another user: use sudo", (int)pid);
    else if (is_refused)
        snprintf(problem, size, "process %d is set-uid, has changed its user or forbids tracing: use sudo", (int)pid);
    else if (error == EMFILE)
        snprintf(problem, size, "process %d has too many threads for the limit on open files: raise ulimit -Hn",
                 (int)pid);
    else
        snprintf(problem, size, "cannot open perf events on process %d: %s", (int)pid, strerror(error));
}
