#include "cli/launch/family.h"

#include "base/message.h"
#include "base/minmax.h"
#include "base/sysfile.h"
#include "shm/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define STRAGGLER_NS UINT64_C(300000000) /* for a child in the background to get as far as connecting */
#define PATIENCE_NS UINT64_C(3000000000)

static void reap(family_t *family)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(status)) {
            if (pid == family->command)
                signals_stop_with(family->signals, pid, WSTOPSIG(status));
        } else if (pid == family->command) {
            family->command = 0;
            family->wait_status = status;
        } else if (pid == family->recording.pid) {
            recording_ended(&family->recording, status);
        } else if (pid == family->collector.pid) {
            collector_ended(&family->collector, status);
        }
    }
}

static bool relay_next(family_t *family, uint64_t timeout_ns)
{
    siginfo_t info;
    const int signal = signals_next(family->signals, timeout_ns, &info);
    if (signal == SIGCHLD)
        reap(family);
    else if (signal)
        signals_relay(family->signals, &info, family->command);
    return signal;
}

void family_relay_pending(family_t *family)
{
    while (family->command && relay_next(family, 0))
        continue;
}

void family_await_command(family_t *family)
{
    /* SIGINT comes before SIGCHLD, so the Ctrl-C that ends the command is seen. */
    while (family->command)
        relay_next(family, UINT64_MAX);
}

/* With no command to relay to. False if we are told to end. */
static bool wait_until(family_t *family, uint64_t until_ns)
{
    siginfo_t info;
    const int signal = signals_next(family->signals, until_ns ? elapsed(tt_host_ns(), until_ns) : UINT64_MAX, &info);
    if (signal == SIGTSTP)
        signal_self(signal);
    reap(family);
    return !signal_asks_to_end(signal);
}

static bool has_passed(uint64_t ns)
{
    return ns && tt_host_ns() >= ns;
}

void family_await_recording(family_t *family)
{
    while (family->recording.pid && wait_until(family, 0))
        continue;
}

static bool has_stragglers(const family_t *family)
{
    char path[64], children[128];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", (int)getpid());
    if (!tt_read_sysfile(path, children, sizeof children))
        return false;
    char *rest = children;
    for (long pid; (pid = strtol(rest, &rest, 10)) > 0;)
        if (pid != family->collector.pid && pid != family->recording.pid)
            return true;
    return false;
}

/* Waits for one of our own processes to end, for as long as that may take. False if we are told to end. */
static bool outwait_stragglers(family_t *family, const pid_t *helper, bool *has_said)
{
    for (uint64_t until_ns = tt_host_ns() + PATIENCE_NS; *helper > 0;) {
        if (!wait_until(family, until_ns))
            return false;
        if (!has_passed(until_ns))
            continue;
        if (!*has_said && has_stragglers(family)) {
            message("waiting for traced processes that the command left running. Ctrl-C closes their files now.");
            *has_said = true;
        }
        until_ns += PATIENCE_NS;
    }
    return true;
}

/* The same, but also false once stragglers have had a moment. */
static bool give_a_moment(family_t *family, const pid_t *helper)
{
    for (uint64_t until_ns = tt_host_ns() + STRAGGLER_NS; *helper > 0 && has_stragglers(family);)
        if (has_passed(until_ns) || !wait_until(family, until_ns))
            return false;
    return true;
}

void family_finish(family_t *family, bool is_patient)
{
    const pid_t *const recorder = &family->recording.pid, *const collector = &family->collector.pid;
    const int ending = family->signals->ending;
    bool has_said = false;
    family->signals->ending = 0;
    const bool has_left_some = !give_a_moment(family, collector);
    bool goes_on = !family->signals->ending;
    if (has_left_some && is_patient && goes_on)
        goes_on = outwait_stragglers(family, recorder, &has_said);
    if (has_left_some && (!is_patient || *recorder))
        message("the command left processes running, and what they do from here on is not recorded");
    recording_stop(&family->recording);
    collector_finish(&family->collector);
    if (goes_on && !is_patient)
        goes_on = give_a_moment(family, collector);
    for (; *collector > 0; goes_on = outwait_stragglers(family, collector, &has_said))
        if (!goes_on)
            kill(*collector, SIGTERM);
    family->signals->ending = family->signals->ending ? family->signals->ending : ending;
}
