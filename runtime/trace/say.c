#include "runtime/trace/say.h"

#include "runtime/trace/descriptor.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static tt_descriptor_t standard_error = TT_NO_DESCRIPTOR;

void tt_say_init(void)
{
    tt_descriptor_watch(&standard_error, STDERR_FILENO);
}

/* A closed pipe or a file size limit must not signal the program. */
static void write_quietly(const char *line, size_t length)
{
    sigset_t raised, before, pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    sigpending(&pending);
    if (syscall(SYS_write, STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        const int ours = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigdelset(&raised, ours == SIGPIPE ? SIGXFSZ : SIGPIPE);
        if (!sigismember(&pending, ours))
            syscall(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof(uint64_t));
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void tt_say(const char *first, ...)
{
    const int saved = errno;
    char line[640] = "ticktrail: ";
    size_t length = sizeof "ticktrail: " - 1;
    va_list rest;
    va_start(rest, first);
    for (const char *part = first; part; part = va_arg(rest, const char *))
        for (; *part && length < sizeof line - 1; part++)
            line[length++] = (char)((unsigned char)*part < ' ' ? ' ' : *part);
    va_end(rest);
    line[length++] = '\n';
    if (tt_descriptor_is_ours(&standard_error))
        write_quietly(line, length);
    errno = saved;
}
