/* What the kernel lets this process record, and how to say why not. */
#ifndef TT_KERNEL_ACCESS_H
#define TT_KERNEL_ACCESS_H

#include "kernel/recorder.h"
#include "kernel/tracefs.h"

#include <linux/perf_event.h>

/* The descriptor, or -1 with errno set. */
int perf_open(const struct perf_event_attr *attributes, pid_t tid, int cpu);

/* As recorder_probe(). The tracepoints are set at RECORDER_FULL. */
recorder_level_t access_probe(tracepoints_t *tracepoints, char *advice, size_t size);

/* Why opening an event on `pid` failed with `error`. */
void access_explain(pid_t pid, int error, char *problem, size_t size);

/* The number in /proc/sys/kernel/NAME. */
int64_t kernel_setting(const char *name, int64_t otherwise);

#endif
