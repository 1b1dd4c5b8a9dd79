/* Whether the process image behind a segment still lives, and how it ended. A closed connection proves nothing: a
 * daemon closes its descriptors. The evidence is the lock that the image holds, a pidfd, and its exit flag. */
#ifndef TT_DAEMON_LIFE_H
#define TT_DAEMON_LIFE_H

#include "daemon/io/io.h"
#include "daemon/source/checkpoint.h"

#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 if it is outside our namespace */
    int pidfd; /* or -1 */
    io_op_t watch;
    bool process_ended;
    bool replaced;             /* its pid has brought a newer run */
    uint64_t due_ns;           /* when to look next */
    uint64_t suspect_until_ns; /* look often until then */
    uint64_t gone_since_ns;    /* 0 while the image lives */
} life_t;

/* `connection` is the program's socket, or -1. */
void life_watch(life_t *life, io_t *io, pid_t pid, int connection);

/* Something hints at an end. */
void life_suspect(life_t *life);

/* RUN_RUNNING also while it is not yet clear how the image ended, unless `hurry`. */
run_outcome_t life_check(life_t *life, const source_t *source, uint64_t now_ns, bool hurry);

/* False until the watch has stopped; call it again. */
bool life_release(life_t *life);

#endif
