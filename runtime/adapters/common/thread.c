#include "runtime/adapters/common/thread.h"

#include "runtime/adapters/common/holds.h"
#include "runtime/adapters/common/latch.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

enum { BUCKET_BITS = 10, RECORDS_A_CHUNK = 1024 };

/* One for each pthread_t ever seen. libc reuses those, so the records stay few and are never freed. */
struct record {
    struct vp vp;
    pthread_t thread;
    pid_t tid;
    clockid_t cpu_clock;
    bool ended;
    struct record *next;
};

static struct {
    latch_t latch;
    struct record *buckets[1 << BUCKET_BITS];
    struct record *spare, *spare_end;
    _Atomic bool begun, exiting;
    pid_t pid; /* of the process that began: not a vfork's child */
} threads;

static pthread_key_t exit_key;
static bool has_exit_key;
static void (*next_exit)(int); /* looked up early, since signal handlers call it */
static tt_instant_t loaded;
static PER_THREAD const void *last_site;
static PER_THREAD int destructor_rounds;
static PER_THREAD bool forking;
static PER_THREAD struct {
    uint64_t signals;
    bool busy;
} unshielded;

static struct record *find(pthread_t thread)
{
    struct record *record = threads.buckets[host_hash(thread, BUCKET_BITS)];
    while (record && record->thread != thread)
        record = record->next;
    return record;
}

/* Not from malloc: the caller may be an allocator that is waiting for its own lock. */
static struct record *add(pthread_t thread)
{
    if (threads.spare == threads.spare_end) {
        const int saved = errno;
        struct record *chunk =
            mmap(NULL, RECORDS_A_CHUNK * sizeof *chunk, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        errno = saved;
        if (chunk == MAP_FAILED)
            return NULL;
        threads.spare = chunk;
        threads.spare_end = chunk + RECORDS_A_CHUNK;
    }
    struct record **bucket = &threads.buckets[host_hash(thread, BUCKET_BITS)];
    struct record *record = threads.spare++;
    record->thread = thread;
    record->next = *bucket;
    return *bucket = record;
}

/* Not through libc, which would let an asynchronous cancellation in. Blocking a fault would make it fatal. */
void thread_shield(void)
{
    static const uint64_t all_but_faults =
        ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS));
    tt_raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&all_but_faults, (long)&unshielded.signals,
                   sizeof unshielded.signals);
    unshielded.busy = tt_adapter_thread_.busy;
    tt_adapter_thread_.busy = true;
}

void thread_unshield(void)
{
    tt_adapter_thread_.busy = unshielded.busy;
    tt_raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&unshielded.signals, 0, sizeof unshielded.signals);
}

static void enter_registry(void)
{
    thread_shield();
    latch_take(&threads.latch);
}

static void leave_registry(void)
{
    latch_drop(&threads.latch);
    thread_unshield();
}

void thread_start(uint64_t id, const void *entry)
{
    struct vp created = {.id = id};
    enter_registry();
    struct record *record = find(pthread_self());
    if (!record)
        record = add(pthread_self());
    if (record) {
        record->vp.id = id;
        record->vp.unit = 0;
        record->tid = gettid();
        pthread_getcpuclockid(pthread_self(), &record->cpu_clock);
        record->vp.closed = record->ended = false;
        tt_adapter_thread_.own = &record->vp;
        vp_resume(&record->vp);
    } else {
        vp_exit(&created);
    }
    leave_registry();
    last_site = entry;
    if (record && has_exit_key)
        pthread_setspecific(exit_key, record);
}

static void mark_startup(void)
{
    const uint64_t cpu_ns = host_clock_ns(CLOCK_THREAD_CPUTIME_ID), wall_ns = host_now_ns();
    tt_event(TT_MARK, 0, TT_NO_UNIT, tt_name("adapter.startup"), NULL, wall_ns - loaded.wall_ns);
    if (cpu_ns >= loaded.cpu_ns)
        tt_event(TT_MARK, 0, TT_NO_UNIT, tt_name("adapter.startup_cpu"), NULL, cpu_ns - loaded.cpu_ns);
}

struct vp *thread_adopt(void)
{
    if (!threads.begun && !atomic_exchange(&threads.begun, true)) {
        thread_set_up(); /* another library's constructor can get here before ours has run */
        threads.pid = getpid();
        adapter_run_begins();
    }
    if (tt_adapter_thread_.own || threads.exiting)
        return tt_adapter_thread_.own;
    if (gettid() == getpid() && loaded.wall_ns)
        mark_startup();
    struct vp vp;
    vp_create(&vp, 0, NULL);
    thread_start(vp.id, NULL);
    return tt_adapter_thread_.own;
}

void thread_leaves_at(const void *site)
{
    last_site = site;
}

uint64_t thread_ended_vp(pthread_t thread)
{
    enter_registry();
    const struct record *record = find(thread);
    const uint64_t id = record && record->ended ? record->vp.id : 0;
    leave_registry();
    return id;
}

/* A key's destructor sees every way to end: return, pthread_exit and cancellation. */
static void end_thread(void *value)
{
    /* Go round again, so that the program's own destructors count as work. Sanitizers use the last round. */
    if (++destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 2 && pthread_setspecific(exit_key, value) == 0)
        return;
    struct record *record = value;
    enter_registry();
    vp_suspend(REQUEST("pthread.exit"), last_site);
    record->ended = true;
    leave_registry();
    adapter_thread_ends();
    vp_close(&record->vp);
}

static void before_fork(void)
{
    forking = tt_adapter_thread_.forking = true;
}

static void after_fork(void)
{
    forking = tt_adapter_thread_.forking = false;
}

/* The child is a new run, in which nothing has happened yet. */
void thread_forget_parent(void)
{
    if (!forking)
        return;
    if (threads.begun)
        memset(&threads, 0, sizeof threads);
    if (tt_adapter_thread_.forking) /* the other adapter may have been here, and have started a VP since */
        tt_adapter_thread_.own = tt_adapter_thread_.running = NULL;
    hold_forget_parent();
    loaded = (tt_instant_t){.wall_ns = host_now_ns()};
    if (has_exit_key)
        pthread_setspecific(exit_key, NULL);
    after_fork();
}

/* The exiting thread goes last, since it is what ended the run. */
static void close_every_thread(void)
{
    /* A signal handler that calls exit() may have interrupted us, even inside the latch if it is a fault's. */
    if (!threads.begun || tt_adapter_thread_.busy || threads.pid != getpid())
        return;
    enter_registry();
    threads.exiting = true;
    for (size_t i = 0; i < 1 << BUCKET_BITS; i++)
        for (struct record *record = threads.buckets[i]; record; record = record->next)
            if (&record->vp != tt_adapter_thread_.own)
                vp_cut_short(&record->vp, (uint32_t)record->tid, record->cpu_clock);
    vp_suspend(REQUEST("process.exit"), NULL);
    if (tt_adapter_thread_.own)
        vp_close(tt_adapter_thread_.own);
    leave_registry();
}

static void close_last(int status, void *unused)
{
    (void)status, (void)unused;
    close_every_thread();
}

/* Other libraries' destructors run after ours, and may wait for threads. A handler that is added now follows them. */
__attribute__((destructor)) static void tear_down(void)
{
    if (on_exit(close_last, NULL) != 0)
        close_every_thread();
}

static void leave_quickly(void)
{
    close_every_thread();
    tt_adapter_exit_();
}

EXPORT void _exit(int status)
{
    leave_quickly();
    if (next_exit)
        next_exit(status); /* the other adapter's, if that is loaded too */
    for (;;)
        tt_raw_syscall(SYS_exit_group, status, 0, 0, 0);
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

__attribute__((constructor)) void thread_set_up(void)
{
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&done))
        return;
    tt_record_cpu_time();
    loaded = tt_adapter_load_time_();
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
    next_exit = NEXT(_exit);
    pthread_atfork(before_fork, after_fork, thread_forget_parent);
    at_quick_exit(leave_quickly);
}
