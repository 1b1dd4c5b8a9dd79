#include "daemon/server/standby.h"

#include "daemon/io/log.h"
#include "shm/job.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_segment(int fd)
{
    const int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && seals & F_SEAL_SHRINK;
}

/* A caller has no name, unlike a server that libc has asked for a user or a group. */
static bool is_connection(int fd)
{
    struct sockaddr_un peer;
    socklen_t size = sizeof peer;
    return getpeername(fd, (struct sockaddr *)&peer, &size) == 0 && size == sizeof peer.sun_family;
}

inheritance_t standby_inheritance(void)
{
    inheritance_t inheritance = {0};
    DIR *const listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > TT_JOURNAL_FD && is_segment(fd))
            VECTOR_PUSH(&inheritance.segments, fd);
        else if (fd > TT_JOURNAL_FD && is_connection(fd))
            VECTOR_PUSH(&inheritance.connections, fd);
    }
    if (listing)
        closedir(listing);
    return inheritance;
}

/* `spare` is a descriptor to close, in case the collector has used up all the others. */
static _Noreturn void stand_by(char *const *arguments, pid_t collector, int spare)
{
    prctl(PR_SET_NAME, "tt-standby");
    sigset_t orphaned;
    sigemptyset(&orphaned);
    sigaddset(&orphaned, SIGUSR2);
    sigprocmask(SIG_BLOCK, &orphaned, NULL);
    prctl(PR_SET_PDEATHSIG, SIGUSR2);
    while (getppid() == collector)
        sigwaitinfo(&orphaned, NULL);
    close(spare);
    const inheritance_t inheritance = standby_inheritance();
    for (size_t i = 0; i < inheritance.segments.count; i++)
        fcntl(inheritance.segments.items[i], F_SETFD, 0);
    for (size_t i = 0; i < inheritance.connections.count; i++)
        fcntl(inheritance.connections.items[i], F_SETFD, 0);
    execv("/proc/self/exe", arguments);
    _exit(EXIT_FAILURE);
}

pid_t standby_start(char *const *arguments)
{
    tt_journal_head_t *head = MAP_FAILED;
    errno = EFBIG; /* `ulimit -f 0` leaves the journal empty */
    if (lseek(TT_JOURNAL_FD, 0, SEEK_END) >= (off_t)sizeof *head)
        head = mmap(NULL, sizeof *head, PROT_READ | PROT_WRITE, MAP_SHARED, TT_JOURNAL_FD, 0);
    const pid_t collector = getpid();
    const int spare = fcntl(TT_JOURNAL_FD, F_DUPFD_CLOEXEC, 0);
    if (head != MAP_FAILED)
        head->collector = collector;
    /* The kernel stores the pid, so there is never a standby that the launcher does not know of. */
    const long pid = head == MAP_FAILED
                         ? -1
                         : syscall(SYS_clone, CLONE_FILES | CLONE_PARENT_SETTID | SIGCHLD, 0, &head->standby, 0, 0);
    if (pid == 0)
        stand_by(arguments, collector, spare);
    if (pid < 0)
        log_warning("cannot start a standby: %s. If this collector is killed, events may be lost.", strerror(errno));
    if (head != MAP_FAILED)
        munmap(head, sizeof *head);
    return (pid_t)pid;
}

void standby_dismiss(pid_t standby)
{
    if (standby > 0 && kill(standby, SIGKILL) == 0)
        waitpid(standby, NULL, 0);
}
