/* What a glibc before 2.35, and the kernel headers of its time, lack. Every file gets this first, so it must not bring
 * in <features.h>: TT_GLIBC_MINOR is the newest of 28, 30, 32 and 34 that the library has reached. */
#ifndef TT_OLD_LIBC_H
#define TT_OLD_LIBC_H

#include <sys/syscall.h>

#define MADV_POPULATE_WRITE 23

/* These have one number on every architecture. */
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#if TT_GLIBC_MINOR < 30
#define gettid() ((pid_t)syscall(SYS_gettid))
#define tgkill(pid, tid, number) ((int)syscall(SYS_tgkill, pid, tid, number))
#endif

#if TT_GLIBC_MINOR < 32
#define strerrordesc_np(error) strerror(error)
#endif

#if TT_GLIBC_MINOR < 34
#define closefrom(lowest)                                                                                              \
    do {                                                                                                               \
        if (syscall(SYS_close_range, lowest, ~0u, 0) != 0)                                                             \
            for (int fd_ = (lowest), limit_ = getdtablesize(); fd_ < limit_; fd_++)                                    \
                close(fd_);                                                                                            \
    } while (0)
#endif

#endif
