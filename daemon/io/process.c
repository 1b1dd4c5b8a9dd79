#include "daemon/io/process.h"

#include "base/sysfile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PF_EXITING 4u
#define PF_SIGNALED 0x400u
#define INFO_EXIT 8u          /* PIDFD_INFO_EXIT */
#define MOST_GENERATIONS 4096 /* pids that are reused under us could form a loop */

/* Counting from the one after the name. */
enum { PARENT_FIELD = 2, FLAGS_FIELD = 7, START_FIELD = 20, STATUS_FIELD = 50 };

process_t process_parse(const char *text)
{
    uint64_t fields[STATUS_FIELD + 1] = {0};
    const char *at = strrchr(text, ')');
    int count = 0;
    while (at && count < STATUS_FIELD && (at = strchr(at + 1, ' ')))
        fields[++count] = strtoull(at, NULL, 10);
    if (count < START_FIELD)
        return (process_t){0};
    const bool is_exiting = fields[FLAGS_FIELD] & PF_EXITING;
    /* Another user's status reads as 0, but its flags still show a signal. */
    const bool was_killed = (fields[FLAGS_FIELD] & PF_SIGNALED) || !WIFEXITED((int)fields[STATUS_FIELD]);
    return (process_t){true, is_exiting, is_exiting && !was_killed, (pid_t)fields[PARENT_FIELD], fields[START_FIELD]};
}

process_t process_read(pid_t pid)
{
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    tt_read_sysfile(path, text, sizeof text);
    return process_parse(text);
}

bool process_was_reaped_after_exit(int pidfd)
{
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t status;
    } info = {.mask = INFO_EXIT};
    const unsigned long get_info = _IOWR(0xFF, 11, info); /* PIDFD_GET_INFO */
    return ioctl(pidfd, get_info, &info) == 0 && (info.mask & INFO_EXIT) && WIFEXITED(info.status);
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
    for (int generation = 0; pid > 0 && pid != ancestor && generation < MOST_GENERATIONS; generation++)
        pid = process_read(pid).parent;
    return pid > 0 && pid == ancestor;
}

uint64_t process_count_other_children(pid_t pid)
{
    char path[64], *word = NULL;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", (int)pid, (int)pid);
    FILE *const children = fopen(path, "re");
    uint64_t count = 0;
    for (size_t size = 0; children && getdelim(&word, &size, ' ', children) > 0;) {
        const pid_t child = (pid_t)strtol(word, NULL, 10);
        const process_t process = process_read(child);
        count += child != getpid() && process.is_visible && !process.is_exiting;
    }
    free(word);
    if (children)
        fclose(children);
    return count;
}
