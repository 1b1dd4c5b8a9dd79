#include "kernel/syscalls.h"

#include "base/alloc.h"

#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

/* From the outermost: the entry and do_syscall_64, then perhaps a dispatcher, then the call. */
#define ENTRY_FRAMES 2u
#define CANDIDATE_FRAMES 2u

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

static bool is_known_call(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && strncmp(names[i], name, length) == 0 && !names[i][length])
            return true;
    return false;
}

/* An entry point that ends in a tail call is not on the stack, but its helper mostly bears the same name. */
static uint32_t call_of(syscalls_t *syscalls, const char *symbol)
{
    static const struct {
        const char *text;
        bool is_helper;
    } prefixes[] = {{"__x64_sys_", false}, {"__do_sys_", false}, {"__se_sys_", false}, {"ksys_", true},
                    {"__sys_", true},      {"do_sys_", true},    {"do_", true}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (*symbol != *prefixes[i].text || strncmp(symbol, prefixes[i].text, strlen(prefixes[i].text)) != 0)
            continue;
        const char *const name = symbol + strlen(prefixes[i].text);
        const size_t length = strcspn(name, ".\t\n");
        return !prefixes[i].is_helper || is_known_call(name, length) ? intern(&syscalls->names, name, length) : 0;
    }
    return 0;
}

/* The kernel's own symbols come first, in order of address. Without the right to see them, all addresses are 0. */
static void read_symbols_to(syscalls_t *syscalls, uint64_t wanted)
{
    syscall_range_t *const last = &syscalls->last;
    while (syscalls->symbols && last->start < wanted) {
        char line[640] = "", *rest = NULL;
        const bool has_line = fgets(line, sizeof line, syscalls->symbols) != NULL;
        const uint64_t address = strtoull(line, &rest, 16);
        if (has_line && (strnlen(rest, 3) < 3 || (rest[1] != 't' && rest[1] != 'T')))
            continue;
        if (address > last->start) {
            if (last->name)
                VECTOR_PUSH(&syscalls->ranges, (syscall_range_t){last->start, address, last->name});
            *last = (syscall_range_t){.start = address};
        }
        if (!address || strcmp(rest + 3, "_etext\n") == 0) {
            fclose(syscalls->symbols);
            syscalls->symbols = NULL;
        } else if (!last->name) {
            last->name = call_of(syscalls, rest + 3);
        }
    }
}

static int compare_with_range(const void *address, const void *range)
{
    const uint64_t wanted = *(const uint64_t *)address;
    return (wanted > ((const syscall_range_t *)range)->end) - (wanted <= ((const syscall_range_t *)range)->start);
}

const char *syscalls_find(syscalls_t *syscalls, const uint8_t *chain, uint64_t depth)
{
    for (uint64_t level = ENTRY_FRAMES + 1; level <= depth && level <= ENTRY_FRAMES + CANDIDATE_FRAMES; level++) {
        uint64_t address;
        memcpy(&address, chain + (depth - level) * sizeof address, sizeof address);
        read_symbols_to(syscalls, address);
        const syscall_range_t *const range =
            syscalls->ranges.count
                ? bsearch(&address, syscalls->ranges.items, syscalls->ranges.count, sizeof *range, compare_with_range)
                : NULL;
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
