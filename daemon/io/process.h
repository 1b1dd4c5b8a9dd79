/* What /proc says of another process. */
#ifndef TT_DAEMON_PROCESS_H
#define TT_DAEMON_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* All zeros if it is gone, or hidden from us. */
typedef struct {
    bool is_visible, is_exiting;
    bool has_exited; /* by its own call, and not by a signal; its parent has yet to reap it */
    pid_t parent;
    uint64_t start; /* in the kernel's ticks since boot; tells it from a later process with its pid */
} process_t;

process_t process_read(pid_t pid);

/* From the text of /proc/PID/stat. */
process_t process_parse(const char *text);

/* Whether it ended by its own call. Known once it is reaped, and from Linux 6.15 on. */
bool process_was_reaped_after_exit(int pidfd);

bool process_descends_from(pid_t pid, pid_t ancestor);

/* Its children that are not exiting, apart from this process. */
uint64_t process_count_other_children(pid_t pid);

#endif
