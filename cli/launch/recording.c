#include "cli/launch/recording.h"

#include "base/message.h"
#include "cli/launch/descriptors.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void record(const recorder_options_t *options, const user_t *user, int socket)
{
    /* Out of the terminal's reach, so that it outlasts a command that Ctrl-C ends. */
    setsid();
    prctl(PR_SET_NAME, "tt-recorder");
    descriptors_keep_only(socket, true);
    char problem[512] = "";
    recorder_t *const recorder = recorder_open(options, problem, sizeof problem);
    if (!recorder)
        message("%s", problem);
    if (!recorder || !user_become(user))
        _exit(EXIT_FAILURE);
    send(socket, "", 1, MSG_NOSIGNAL);
    _exit(recorder_run(recorder, socket));
}

bool recording_start(recording_t *recording, const recorder_options_t *options, const user_t *user)
{
    int ends[2] = {-1, -1};
    const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0)
        record(options, user, ends[1]);
    if (pid < 0)
        message("cannot start the recorder: %s", strerror(errno));
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    *recording = (recording_t){.pid = pid, .socket = ends[0]};
    char ready = 0;
    if (recv(recording->socket, &ready, sizeof ready, 0) > 0)
        return true;
    recording_stop(recording);
    return false;
}

void recording_ended(recording_t *recording, int status)
{
    if (WIFSIGNALED(status))
        message("the recorder of kernel events died (%s), so they stop early", strsignal(WTERMSIG(status)));
    close(recording->socket);
    *recording = (recording_t){.has_failed = status != 0};
}

void recording_stop(recording_t *recording)
{
    if (!recording->pid)
        return;
    int status = 0;
    shutdown(recording->socket, SHUT_WR);
    waitpid(recording->pid, &status, 0);
    recording_ended(recording, status);
}
