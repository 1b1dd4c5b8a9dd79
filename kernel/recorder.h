/* The recorder of kernel events: one more producer, which follows a process tree from outside. */
#ifndef TT_KERNEL_RECORDER_H
#define TT_KERNEL_RECORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    bool attach;                /* otherwise `pid` is a forked child that waits before its exec */
    uint32_t rate_hz;           /* samples for each second of CPU time; 0 for the default */
    const char *socket;         /* the collector's; NULL for the usual places */
    uint64_t from_ns, until_ns; /* CLOCK_MONOTONIC; 0 for none */
    uint64_t length_ns;         /* in place of until_ns: from when the events are open, or from_ns if that is later */
} recorder_options_t;

typedef enum {
    RECORDER_NONE,
    RECORDER_USER, /* switches, and samples in user mode */
    RECORDER_FULL, /* also wake-ups, and the stacks at which threads block */
} recorder_level_t;

typedef struct recorder recorder_t;

/* What this process could get. `advice` gets the one line that would allow more, or "" if there is no more. */
recorder_level_t recorder_probe(char *advice, size_t size);

/* The only step that needs privilege. NULL, with the cause in `problem`, if nothing can be recorded. */
recorder_t *recorder_open(const recorder_options_t *options, char *problem, size_t size);

/* Connects to the collector and records until `stop_fd` (-1 for none) is readable or closed, or the whole tree has
 * exited. Then it ends its run and frees the recorder. Returns 0, or 1 once it has said what went wrong. */
int recorder_run(recorder_t *recorder, int stop_fd);

#endif
