#include "cli/launch/signals.h"

#include "base/alloc.h"
#include "shm/clock.h"

#include <unistd.h>

void signals_hold(signals_t *signals)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    *signals = (signals_t){0};
    sigfillset(&signals->held);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&signals->held, faults[i]);
    sigprocmask(SIG_BLOCK, &signals->held, &signals->original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child);
}

void signals_release(const signals_t *signals)
{
    while (sigtimedwait(&signals->held, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool signal_asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || (signal == SIGHUP && !is_ignored(signal));
}

int signals_next(signals_t *signals, uint64_t timeout_ns, siginfo_t *info)
{
    const struct timespec timeout = {(time_t)(timeout_ns / TT_NS_PER_S), (long)(timeout_ns % TT_NS_PER_S)};
    const int signal = sigtimedwait(&signals->held, info, timeout_ns == UINT64_MAX ? NULL : &timeout);
    if (signal_asks_to_end(signal))
        signals->ending = signal;
    signals->own_ctrl_c |= signal == SIGINT && info->si_code == SI_KERNEL && !is_ignored(signal);
    return signal > 0 ? signal : 0;
}

static bool came_to_group(const signals_t *signals, const siginfo_t *info)
{
    if (!witness_saw(&signals->witness, info))
        return false;
    /* A second that came meanwhile has merged with the first in the witness, and would pass for ours alone. */
    siginfo_t again;
    while (info->si_signo < SIGRTMIN && take_pending_signal(info->si_signo, &again))
        witness_saw(&signals->witness, &again);
    return true;
}

/* How a program tells its parent that it is ready. */
static bool is_notification(int signal)
{
    return signal == SIGUSR1 || signal == SIGUSR2 || signal >= SIGRTMIN;
}

void signals_relay(signals_t *signals, const siginfo_t *info, pid_t command)
{
    const int signal = info->si_signo;
    const pid_t sender = info->si_code == SI_USER || info->si_code == SI_QUEUE ? info->si_pid : -1;
    if (signal == SIGCHLD || sender == getpid() || sender == signals->witness.pid)
        return;
    signals->group_ctrl_c |= signals->own_ctrl_c; /* it may have come before the witness did */
    signals->own_ctrl_c = false;
    if (came_to_group(signals, info)) {
        signals->group_ctrl_c |= signal == SIGINT;
        /* Without us the command would lead this group, and so could not have left it for one of its own. */
        if (getpgrp() == getpid() && getpgid(command) == command)
            kill(-command, signal);
        return;
    }
    const pid_t target = sender == command && is_notification(signal) ? getppid() : command;
    if (target > 0)
        info->si_code == SI_QUEUE ? sigqueue(target, signal, info->si_value) : kill(target, signal);
}

void signal_self(int signal)
{
    sigset_t one, mask;
    struct sigaction action = {0};
    sigemptyset(&one);
    sigaddset(&one, signal);
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, &action);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, &mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    sigaction(signal, &action, NULL);
}

void signals_stop_with(const signals_t *signals, pid_t command, int signal)
{
    if (!witness_watch(&signals->witness, command))
        return;
    signal_self(signal);
    witness_watch(&signals->witness, 0);
}
