#include "daemon/io/process.h"

#include "base/sysfile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PF_EXITING 4u
#define MOST_GENERATIONS 4096 /* pids that are reused under us could form a loop */

/* Counting from the one after the name. */
enum { PARENT_FIELD = 2, FLAGS_FIELD = 7, START_FIELD = 20 };

process_t process_parse(const char *text)
{
    uint64_t fields[START_FIELD + 1] = {0};
    const char *at = strrchr(text, ')');
    for (int i = 1; at && i <= START_FIELD; i++)
        if ((at = strchr(at + 1, ' ')))
            fields[i] = strtoull(at, NULL, 10);
    return at ? (process_t){true, fields[FLAGS_FIELD] & PF_EXITING, (pid_t)fields[PARENT_FIELD], fields[START_FIELD]}
              : (process_t){0};
}

process_t process_read(pid_t pid)
{
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    tt_read_sysfile(path, text, sizeof text);
    return process_parse(text);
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
