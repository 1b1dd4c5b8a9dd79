#include "runtime/counters/trouble.h"

#include "runtime/counters/pmu.h"

#define CAUSE(trouble, cause, remedy) [TT_TROUBLE_##trouble] = (cause "; " remedy)

static const char *const texts[] = {
    CAUSE(UNKNOWN_NAME, "no counter has this name",
          "TICKTRAIL_COUNTERS takes auto, none, or up to four of the names that `ticktrail counters` lists"),
    CAUSE(TOO_MANY, "TICKTRAIL_COUNTERS takes at most four counters", "count the others in another run"),
    CAUSE(NO_MODES, "a clock cannot tell user mode from kernel mode", "drop the suffix"),
    CAUSE(KERNEL_ONLY, "it happens only in kernel mode, so it would always read 0", "drop the suffix"),
    CAUSE(NO_PERF, "this kernel has no perf events", "use one built with CONFIG_PERF_EVENTS"),
    CAUSE(NO_PMU, "this machine has no PMU",
          "have the hypervisor expose one, or use a software counter such as task-clock"),
    CAUSE(NO_SUCH_EVENT, "this machine does not offer that event", "choose one that `ticktrail counters` lists"),
    CAUSE(FILTERED, "a seccomp filter may forbid perf_event_open",
          "allow that call, and name the counter in TICKTRAIL_COUNTERS"),
    CAUSE(DENIED, "perf_event_paranoid is above 2, or a security policy forbids perf events",
          "allow them with: sudo sysctl kernel.perf_event_paranoid=2"),
    CAUSE(KERNEL_DENIED, "it counts in kernel mode, which perf_event_paranoid forbids to this user",
          "allow it with: sudo sysctl kernel.perf_event_paranoid=1"),
    CAUSE(NO_USER_ACCESS, "the kernel does not allow reads from user space",
          "set TICKTRAIL_COUNTER_METHOD=read, or allow them with: " TT_PMU_ALLOW_USER_ACCESS),
    CAUSE(MIXED_CORES, "reads from user space can trap on a machine with two kinds of core",
          "set TICKTRAIL_COUNTER_METHOD=read"),
    CAUSE(VALGRIND, "valgrind cannot read a counter from user space", "set TICKTRAIL_COUNTER_METHOD=read"),
    CAUSE(SLOW, "reading it here is too slow for `auto`", "name it in TICKTRAIL_COUNTERS"),
    CAUSE(DOES_NOT_FIT, "the PMU has no room for it beside the counters named before it", "count it in another run"),
    CAUSE(STUCK, "it opens but does not advance", "check the hypervisor's PMU setting"),
    CAUSE(INTERRUPTED, "it did not run all the time, being multiplexed or on a kind of core that lacks it",
          "stop other users of the PMU, or keep to one kind of core with taskset"),
    CAUSE(NO_DESCRIPTOR, "the process has too few descriptors to spare", "raise the limit with ulimit -n"),
    CAUSE(NO_MEMORY, "there is no memory for more counters", "raise kernel.perf_event_mlock_kb or ulimit -l"),
    CAUSE(CLOSED, "the program closed the counter's descriptor", "close unknown descriptors before the first event"),
    CAUSE(NEEDS_PAPI, "it is one of PAPI's presets", "set TICKTRAIL_COUNTER_METHOD=papi"),
    CAUSE(NO_PAPI, "libpapi could not be loaded and started", "install PAPI, and link the program dynamically"),
    CAUSE(PAPI_REFUSED, "PAPI cannot count it here", "see papi_avail, or set TICKTRAIL_COUNTER_METHOD=read"),
    CAUSE(PAPI_FORKED, "PAPI does not carry over a fork", "set TICKTRAIL_COUNTER_METHOD=read"),
};

const char *tt_trouble_text(tt_trouble_t trouble)
{
    return texts[trouble];
}
