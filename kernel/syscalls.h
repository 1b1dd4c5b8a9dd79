/* Names the system call that a thread blocks in. */
#ifndef TT_KERNEL_SYSCALLS_H
#define TT_KERNEL_SYSCALLS_H

#include "base/intern.h"

#include <stdio.h>

/* NULL for one that is not known to block. */
const char *syscall_name(int64_t number);

typedef struct {
    uint64_t start, end;
    uint32_t name;
} syscall_range_t;

/* Where the kernel's system calls lie, for when only its own stack tells. Reading all its symbols takes a tenth of a
 * second, so we read only as far as a stack needs. */
typedef struct {
    FILE *symbols; /* in the form of /proc/kallsyms, which shows addresses by the rights of whoever opened it */
    VECTOR(syscall_range_t) ranges;
    syscall_range_t last; /* the symbol last read, whose end is not known yet */
    intern_t names;
} syscalls_t;

/* `chain` is `depth` return addresses, innermost first. NULL if none is in a system call. */
const char *syscalls_find(syscalls_t *syscalls, const uint8_t *chain, uint64_t depth);

void syscalls_free(syscalls_t *syscalls);

#endif
