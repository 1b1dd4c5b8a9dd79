/* What /proc tells of a thread, without stopping it. */
#ifndef TT_KERNEL_PROCFS_H
#define TT_KERNEL_PROCFS_H

#include "kernel/arch.h"

#include <stddef.h>

#define THREAD_NAME_BYTES 16

/* The process that a thread belongs to, or 0 if there is no such thread. */
uint32_t procfs_process_of(uint32_t tid);

/* Leaves the name empty if the thread has gone. */
void procfs_name(uint32_t pid, uint32_t tid, char name[THREAD_NAME_BYTES]);

/* Whether it exists and has not begun to exit. */
bool procfs_is_alive(uint32_t pid, uint32_t tid);

/* Whether our pids are the ones that tracepoints give. */
bool procfs_is_root_namespace(void);

typedef enum { PEEK_DONE, PEEK_MISSED, PEEK_REFUSED } peek_t;

/* The system call that a thread is blocked in, and a snapshot, in `room`, that has only the program counter and the
 * stack pointer. This takes the right to ptrace it. */
peek_t procfs_peek(uint32_t pid, uint32_t tid, int64_t *syscall, snapshot_t *snapshot, void *room, size_t size);

/* The text of /proc/PID/syscall. False unless the thread is blocked. */
bool procfs_parse_syscall(const char *text, int64_t *syscall, registers_t *registers);

#endif
