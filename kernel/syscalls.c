#include "kernel/syscalls.h"

#include "base/alloc.h"

#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

#define CALL(name) [SYS_##name] = #name

// clang-format off
static const char *const names[] = {
    CALL(accept), CALL(accept4), CALL(bpf), CALL(brk), CALL(chdir), CALL(clock_nanosleep), CALL(clone), CALL(clone3),
    CALL(close), CALL(connect), CALL(copy_file_range), CALL(epoll_ctl), CALL(epoll_pwait), CALL(epoll_pwait2),
    CALL(execve), CALL(execveat), CALL(exit), CALL(exit_group), CALL(faccessat), CALL(faccessat2), CALL(fadvise64),
    CALL(fallocate), CALL(fchmod), CALL(fchmodat), CALL(fchown), CALL(fchownat), CALL(fcntl), CALL(fdatasync),
    CALL(flock), CALL(fstat), CALL(fstatfs), CALL(fsync), CALL(ftruncate), CALL(futex), CALL(getdents64),
    CALL(getrandom), CALL(getxattr), CALL(io_getevents), CALL(io_pgetevents), CALL(io_submit), CALL(io_uring_enter),
    CALL(ioctl), CALL(linkat), CALL(lseek), CALL(madvise), CALL(membarrier), CALL(mkdirat), CALL(mlock), CALL(mlockall),
    CALL(mmap), CALL(mount), CALL(mprotect), CALL(mq_timedreceive), CALL(mq_timedsend), CALL(mremap), CALL(msgrcv),
    CALL(msgsnd), CALL(msync), CALL(munmap), CALL(nanosleep), CALL(newfstatat), CALL(openat), CALL(openat2),
    CALL(ppoll), CALL(pread64), CALL(preadv), CALL(preadv2), CALL(process_vm_readv), CALL(process_vm_writev),
    CALL(pselect6), CALL(ptrace), CALL(pwrite64), CALL(pwritev), CALL(pwritev2), CALL(read), CALL(readahead),
    CALL(readlinkat), CALL(readv), CALL(recvfrom), CALL(recvmmsg), CALL(recvmsg), CALL(renameat), CALL(renameat2),
    CALL(restart_syscall), CALL(rt_sigsuspend), CALL(rt_sigtimedwait), CALL(sched_setaffinity), CALL(semop),
    CALL(semtimedop), CALL(sendfile), CALL(sendmmsg), CALL(sendmsg), CALL(sendto), CALL(shutdown), CALL(splice),
    CALL(statfs), CALL(statx), CALL(symlinkat), CALL(sync), CALL(sync_file_range), CALL(syncfs), CALL(tee),
    CALL(truncate), CALL(umount2), CALL(unlinkat), CALL(unshare), CALL(utimensat), CALL(vmsplice), CALL(wait4),
    CALL(waitid), CALL(write), CALL(writev),
#ifdef SYS_futex_waitv
    CALL(futex_waitv),
#endif
#ifdef SYS_poll /* the calls that newer architectures go without */
    CALL(access), CALL(chmod), CALL(creat), CALL(epoll_wait), CALL(fork), CALL(getdents), CALL(link), CALL(lstat),
    CALL(mkdir), CALL(open), CALL(pause), CALL(poll), CALL(readlink), CALL(rename), CALL(rmdir), CALL(select),
    CALL(stat), CALL(symlink), CALL(unlink), CALL(vfork),
#endif
};
// clang-format on

const char *syscall_name(int64_t number)
{
    return (uint64_t)number < COUNT_OF(names) ? names[number] : NULL;
}

static const char *call_of(const char *symbol)
{
    static const char *const prefixes[] = {"__x64_sys_", "__do_sys_", "__se_sys_"};
    for (size_t i = 0; symbol[0] == '_' && i < COUNT_OF(prefixes); i++)
        if (strncmp(symbol, prefixes[i], strlen(prefixes[i])) == 0)
            return symbol + strlen(prefixes[i]);
    return NULL;
}

/* The kernel's own symbols come first, in order of address. Without the right to see them, all addresses are 0. */
static void read_symbols(syscalls_t *syscalls)
{
    char line[640];
    syscall_range_t open = {0};
    while (fgets(line, sizeof line, syscalls->symbols)) {
        char *rest = NULL;
        const uint64_t address = strtoull(line, &rest, 16);
        if (strnlen(rest, 3) < 3 || (rest[1] != 't' && rest[1] != 'T'))
            continue;
        if (open.name && address > open.start) {
            open.end = address;
            VECTOR_PUSH(&syscalls->ranges, open);
            open.name = 0;
        }
        if (!address || strcmp(rest + 3, "_etext\n") == 0)
            break;
        const char *const call = call_of(rest + 3);
        if (call)
            open = (syscall_range_t){address, 0, intern(&syscalls->names, call, strcspn(call, ".\t\n"))};
    }
    fclose(syscalls->symbols);
    syscalls->symbols = NULL;
}

static int compare_with_range(const void *address, const void *range)
{
    const uint64_t wanted = *(const uint64_t *)address;
    return (wanted > ((const syscall_range_t *)range)->end) - (wanted <= ((const syscall_range_t *)range)->start);
}

const char *syscalls_find(syscalls_t *syscalls, const uint8_t *chain, uint64_t depth)
{
    if (syscalls->symbols && depth)
        read_symbols(syscalls);
    while (syscalls->ranges.count && depth--) {
        uint64_t address;
        memcpy(&address, chain + depth * sizeof address, sizeof address);
        const syscall_range_t *const range =
            bsearch(&address, syscalls->ranges.items, syscalls->ranges.count, sizeof *range, compare_with_range);
        if (range)
            return intern_text(&syscalls->names, range->name);
    }
    return NULL;
}

void syscalls_free(syscalls_t *syscalls)
{
    if (syscalls->symbols)
        fclose(syscalls->symbols);
    VECTOR_FREE(&syscalls->ranges);
    intern_free(&syscalls->names);
}
