#include "cli/launch/command.h"

#include "base/message.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

#define WATCH_MS 20

static int cannot_run(char *const *words, int error)
{
    message("cannot run %s: %s", words[0], strerror(error));
    return error == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

/* Sends a zero when it is ready, and an error number if it gets no further. */
static _Noreturn void become_command(char *const *words, int gate, const user_t *user, const signals_t *signals)
{
    user_set_variables(user);
    int error = user_become(user) ? 0 : EPERM;
    char go = 0;
    if (send(gate, &error, sizeof error, MSG_NOSIGNAL) < 0 || error || recv(gate, &go, sizeof go, 0) <= 0)
        _exit(CANNOT_RUN);
    sigaction(SIGCHLD, &signals->original_child, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
    execvp(words[0], words);
    error = errno;
    _exit(send(gate, &error, sizeof error, MSG_NOSIGNAL) < 0 ? cannot_run(words, error) : CANNOT_RUN);
}

bool command_fork(command_t *command, const environment_t *environment, const user_t *user, const signals_t *signals)
{
    int ends[2] = {-1, -1};
    command->pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (command->pid == 0) {
        close(ends[0]);
        environment_apply(environment);
        become_command(command->words, ends[1], user, signals);
    }
    int error = command->pid < 0 ? errno : ECHILD;
    close(ends[1]);
    command->gate = ends[0];
    if (command->pid > 0 && recv(command->gate, &error, sizeof error, 0) > 0 && !error)
        return true;
    cannot_run(command->words, error);
    command_cancel(command);
    return false;
}

/* False if it stops before its exec, as after an early Ctrl-Z: we must then stop too, and not wait. */
static bool await_exec(const command_t *command)
{
    siginfo_t stopped = {0};
    while (!stopped.si_pid && poll(&(struct pollfd){.fd = command->gate, .events = POLLIN}, 1, WATCH_MS) <= 0)
        waitid(P_PID, (id_t)command->pid, &stopped, WSTOPPED | WNOHANG | WNOWAIT);
    return !stopped.si_pid;
}

int command_release(const command_t *command)
{
    int error = 0;
    if (send(command->gate, "", 1, MSG_NOSIGNAL) > 0 && await_exec(command) &&
        recv(command->gate, &error, sizeof error, 0) > 0) {
        command_cancel(command);
        return cannot_run(command->words, error);
    }
    close(command->gate);
    return 0;
}

void command_cancel(const command_t *command)
{
    shutdown(command->gate, SHUT_RDWR);
    close(command->gate);
    if (command->pid > 0)
        waitpid(command->pid, NULL, 0);
}
