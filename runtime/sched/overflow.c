#include "runtime/sched/overflow.h"

#include "runtime/sched/stacks.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct sigaction programs_action;

static char *append_number(char *out, uint64_t number)
{
    if (number >= 10)
        out = append_number(out, number / 10);
    *out = (char)('0' + number % 10);
    return out + 1;
}

static void report(const tt_vp_t *vp)
{
    char message[256];
    char *end = append_number(stpcpy(message, "ticktrail: VP "), vp->id);
    end =
        append_number(stpcpy(end, " overflowed its stack of "), UINT64_C(1) << (MIN_STACK_LOG + vp->stack_class - 10));
    end = stpcpy(end, " KiB.\nGive it more with stack_size in tt_config_t, or tt_thread_attr_setstacksize().\n");
    const int saved = errno;
    if (write(STDERR_FILENO, message, (size_t)(end - message)) < 0)
        errno = saved;
}

static bool is_in_guard(const tt_vp_t *vp, const void *address)
{
    return (uintptr_t)vp->context.stack - 1 - (uintptr_t)address < STACK_GUARD_SIZE;
}

/* Does what would have happened without our handler. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    const struct sigaction action = programs_action;
    const bool is_fault = info->si_code > 0;
    if (action.sa_handler == SIG_IGN && !is_fault)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        /* A fault comes again by itself, and the core dump then shows its true place. */
        signal(number, SIG_DFL);
        if (!is_fault || info->si_code == SI_KERNEL)
            raise(number);
        return;
    }
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        programs_action.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    const tt_vp_t *const vp = tt_current;
    if (vp && info->si_code > 0 && is_in_guard(vp, info->si_addr))
        report(vp);
    pass_on(number, info, context);
}

void tt_overflow_watch(void)
{
    sigaction(SIGSEGV, NULL, &programs_action);
    const struct sigaction ours = {
        .sa_sigaction = on_fault,
        .sa_mask = programs_action.sa_mask,
        .sa_flags = SA_SIGINFO | SA_ONSTACK | (programs_action.sa_flags & (SA_NODEFER | SA_RESTART)),
    };
    sigaction(SIGSEGV, &ours, NULL);
}

void tt_overflow_unwatch(void)
{
    struct sigaction current;
    if (sigaction(SIGSEGV, NULL, &current) == 0 && current.sa_sigaction == on_fault)
        sigaction(SIGSEGV, &programs_action, NULL);
}

void tt_overflow_prepare_thread(void *signal_stack)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_SIZE}, NULL);
}
