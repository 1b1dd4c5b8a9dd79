/* Futex calls through libc's syscall(), which is how Rust, oneTBB and C++20's atomic waits sleep. The word is never
 * read here: its address may be bad, which is the kernel's to say. */
#include "runtime/adapters/pthread/wait.h"

#define ARGUMENTS long a, long b, long c, long d, long e, long f
#define PASS_ON(number) NEXT(syscall)(number, a, b, c, d, e, f)

static long await(const void *caller, ARGUMENTS)
{
    if (!wait_list((const void *)a, NULL))
        return PASS_ON(SYS_futex);
    wait_block(REQUEST("pthread.futex_wait"), caller);
    const long result = WAIT_CANCELLABLY(PASS_ON(SYS_futex));
    wait_end(result == 0 || errno == EAGAIN); /* the word changed first, so a wake-up was on its way */
    return result;
}

static long wake(ARGUMENTS)
{
    const unsigned waiters = wait_offer_counted((const void *)a);
    const long woken = PASS_ON(SYS_futex);
    if (waiters && woken == waiters)
        wait_offer_taken((const void *)a);
    return woken;
}

static void offer(long word)
{
    if (wait_may_have_waiters((const void *)word))
        wait_offer((const void *)word);
}

static __attribute__((noinline)) long futex(const void *caller, ARGUMENTS)
{
    switch ((int)b & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_LOCK_PI:
        return await(caller, a, b, c, d, e, f);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        if (wait_may_have_waiters((const void *)a))
            return wake(a, b, c, d, e, f);
        break;
    case FUTEX_WAKE_OP:
        offer(e);
        offer(a);
        break;
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_UNLOCK_PI:
        offer(a);
        break;
    default:
        break;
    }
    return PASS_ON(SYS_futex);
}

/* Like libc's, it takes six arguments however many there are. The rest go on by a jump, as clone and vfork need. */
EXPORT long interposed_syscall(long number, ARGUMENTS) __asm__("syscall");

long interposed_syscall(long number, ARGUMENTS)
{
    return number == SYS_futex ? futex(CALLER, a, b, c, d, e, f) : PASS_ON(number);
}
