#include "cli/launch/witness.h"

#include "base/sysfile.h"
#include "cli/launch/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WATCH_MS 20
#define NAME "tt-witness"

typedef struct {
    int signal; /* 0: watch `pid` */
    pid_t pid;  /* its sender */
} question_t;

bool take_pending_signal(int signal, siginfo_t *info)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    return sigtimedwait(&one, info, &(struct timespec){0}) == signal;
}

static bool has_had(question_t question)
{
    /* The kernel signals a group under a lock that this call takes too, so afterwards every member has had it. */
    setpgid(0, getpgrp());
    siginfo_t info;
    return take_pending_signal(question.signal, &info) && info.si_pid == question.pid;
}

/* What follows the name in /proc/PID/stat, or "". */
static const char *read_stat(pid_t pid, char *text, size_t size)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    const char *const name_end = tt_read_sysfile(path, text, size) ? strrchr(text, ')') : NULL;
    return name_end ? name_end + 1 : "";
}

static bool is_stopped(pid_t pid)
{
    char text[128];
    return strncasecmp(read_stat(pid, text, sizeof text), " t", 2) == 0;
}

/* A signal that `pkill ticktrail` sent to both of us would pass for the group's, and never reach the command. */
static void take_another_name(void)
{
    prctl(PR_SET_NAME, NAME);
    char line[4096];
    char *const arguments = program_invocation_name;
    const size_t length = tt_read_sysfile("/proc/self/cmdline", line, sizeof line);
    if (length >= sizeof NAME && memcmp(arguments, line, length) == 0)
        strncpy(arguments, NAME, length);
}

static _Noreturn void serve(int socket, pid_t parent)
{
    descriptors_keep_only(socket, false);
    take_another_name();
    for (pid_t watched = 0;;) {
        if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, watched ? WATCH_MS : -1) == 0) {
            if (!is_stopped(watched) && getppid() == parent)
                kill(parent, SIGCONT);
            continue;
        }
        question_t question;
        if (recv(socket, &question, sizeof question, 0) != sizeof question)
            _exit(0);
        const bool answer = !question.signal || has_had(question);
        watched = question.signal ? 0 : question.pid;
        send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
    }
}

void witness_start(witness_t *witness)
{
    *witness = (witness_t){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    const pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        serve(ends[1], parent);
    close(ends[1]);
    if (pid > 0)
        *witness = (witness_t){pid, ends[0]};
    else
        close(ends[0]);
}

void witness_end(witness_t *witness)
{
    if (!witness->pid)
        return;
    /* It may have been reaped already, and its number given to another. */
    if (waitpid(witness->pid, NULL, WNOHANG) == 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    close(witness->socket);
    *witness = (witness_t){0};
}

static bool ask(const witness_t *witness, question_t question)
{
    bool answer = false;
    if (!witness->pid || send(witness->socket, &question, sizeof question, MSG_NOSIGNAL) < 0)
        return false;
    /* SIGSTOP to the group and SIGCONT to us alone leave it stopped. */
    while (poll(&(struct pollfd){.fd = witness->socket, .events = POLLIN}, 1, WATCH_MS) == 0)
        if (is_stopped(witness->pid))
            kill(witness->pid, SIGCONT);
    return recv(witness->socket, &answer, sizeof answer, 0) > 0 && answer;
}

bool witness_saw(const witness_t *witness, const siginfo_t *info)
{
    return ask(witness, (question_t){info->si_signo, info->si_pid});
}

bool witness_watch(const witness_t *witness, pid_t pid)
{
    return ask(witness, (question_t){0, pid});
}
