#include "runtime/trace/run.h"

#include "base/sysfile.h"
#include "runtime/trace/link.h"
#include "runtime/trace/measure.h"
#include "runtime/trace/memory.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/names.h"
#include "runtime/trace/say.h"
#include "runtime/trace/settings.h"
#include "runtime/trace/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static tt_run_t no_run;
tt_run_t *tt_this_run = &no_run;

/* What a forked child needs to describe its own run. */
static struct {
    tt_memory_t memory;
    tt_identity_t identity;
    pid_t pid;
    uint64_t generation;
    _Atomic uint64_t annotations[TT_MAX_ANNOTATIONS];
} kept;

static _Atomic bool untraced;
static _Atomic pid_t starter; /* a pid, so that a fork in mid-start leaves no lock held */

static void point_into_segment(tt_run_t *run)
{
    tt_shape_t shape = kept.memory.shape;
    const tt_layout_t layout = tt_layout(&shape);
    char *const segment = kept.memory.segment;
    run->lanes.ring_bytes = shape.ring_bytes;
    run->lanes.ring_mask = shape.ring_bytes - 1;
    run->header = (tt_header_t *)segment;
    run->lanes.rings = (tt_ring_t *)(segment + layout.rings);
    run->modules = (_Atomic tt_name_t *)(segment + layout.modules);
    run->names = segment + layout.names;
    run->lanes.slots = segment + layout.slots;
    /* Last: a thread that was dropping events when it forked takes `ring_count` to mean that the rings are there. */
    shape.ring_count = 0;
    run->shape = shape;
    __atomic_store_n(&run->shape.ring_count, kept.memory.shape.ring_count, __ATOMIC_RELEASE);
}

/* A signal handler has forked within one of our calls, and the child may return into that. The call gets a segment to
 * finish in, which no collector sees and which the child's first event replaces. */
static void lend_segment(void)
{
    tt_header_t *const header = (tt_header_t *)kept.memory.segment;
    const uint64_t gate = atomic_load(&header->gate);
    const bool held = atomic_load(&header->held);
    if (!tt_memory_replace(&kept.memory, tt_names_used()))
        return;
    point_into_segment(tt_this_run);
    atomic_store(&header->gate, gate);
    atomic_store(&header->held, held);
    atomic_store(&header->lease, UINT64_MAX);
    atomic_store(&tt_this_run->has_asked, true);
}

static void wipe_in_child(void)
{
    /* The kernel has done this already, unless it is an emulated one. An earlier handler may have recorded since. */
    if (atomic_load(&tt_this_run->live) && kept.pid != getpid())
        memset(tt_this_run, 0, sizeof *tt_this_run);
    if (tt_self.calls && !tt_self.starting && !atomic_load(&tt_this_run->live) && !atomic_load(&untraced))
        lend_segment();
}

static tt_name_t intern_command(void)
{
    static char text[TT_MAX_BLOB_LENGTH / 4];
    const size_t length = tt_read_sysfile("/proc/self/cmdline", text, sizeof text);
    return length ? tt_intern(text, length) : tt_intern_text(program_invocation_name);
}

static bool start_first(void)
{
    tt_say_init();
    tt_settings_load();
    if (!tt_memory_create(&kept.memory, tt_measure_setup()))
        return false;
    point_into_segment(kept.memory.private_page);
    tt_this_run = kept.memory.private_page;
    kept.identity = (tt_identity_t){
        .magic = TT_SEGMENT_MAGIC,
        .version = TT_SEGMENT_VERSION,
        .shape = kept.memory.shape,
        .program = tt_intern_text(program_invocation_short_name),
        .command = intern_command(),
        .clock = (uint8_t)tt_settings.clock,
        .portable = tt_settings.portable,
        .on_full = (uint8_t)tt_settings.on_full,
        .grain = (uint8_t)tt_settings.grain,
        .detail = (uint8_t)tt_settings.detail,
    };
    tt_modules_scan();
    pthread_atfork(NULL, NULL, wipe_in_child);
    return true;
}

static bool start_in_child(void)
{
    const tt_header_t *const parent = (const tt_header_t *)kept.memory.segment;
    const uint64_t gate = atomic_load(&parent->gate);
    if (!atomic_load(&parent->held))
        kept.identity.detail = (uint8_t)tt_gate_detail(gate);
    kept.generation = tt_gate_generation(gate);
    tt_link_forget();
    if (!tt_memory_replace(&kept.memory, tt_names_used()))
        return false;
    point_into_segment(tt_this_run);
    atomic_store(&tt_this_run->has_asked, false);
    tt_modules_republish();
    tt_measure_after_fork();
    return true;
}

/* Runs are aligned by this, so it must not include a preemption: the tightest of three brackets. */
static uint64_t unix_ns_at(uint64_t host_ns)
{
    uint64_t best = 0, narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        const uint64_t before = tt_host_ns();
        const uint64_t unix_ns = tt_posix_ns(CLOCK_REALTIME);
        const uint64_t width = tt_host_ns() - before;
        if (width <= narrowest) {
            narrowest = width;
            best = unix_ns - (before + width / 2 - host_ns);
        }
    }
    return best;
}

static void describe(tt_header_t *header)
{
    tt_clock_init();
    tt_identity_t *const identity = &header->identity;
    *identity = kept.identity;
    kept.pid = getpid();
    identity->pid = (uint32_t)kept.pid;
    identity->locked = kept.memory.locked;
    identity->start = tt_clock_sync(tt_settings.clock);
    identity->start_unix_ns = unix_ns_at(identity->start.ns);
    identity->id = (identity->start_unix_ns ^ (uint64_t)identity->pid << 40) * UINT64_C(0x9e3779b97f4a7c15);

    const bool held = identity->start.ns < tt_settings.hold_until_ns;
    atomic_store(&header->held, held);
    atomic_store(&header->gate, tt_gate(held ? TT_DETAIL_OFF : (tt_detail_t)identity->detail, ++kept.generation));
    for (size_t i = 0; i < TT_MAX_ANNOTATIONS; i++)
        atomic_store(&header->annotations[i], atomic_load(&kept.annotations[i]));
    tt_measure_describe();
}

static void start(void)
{
    const bool forked = tt_this_run != &no_run;
    if (!(forked ? start_in_child() : start_first())) {
        atomic_store(&untraced, true);
        tt_link_own_up();
        return;
    }
    tt_run_t *const run = tt_this_run;
    describe(run->header);
    tt_link_open(&kept.memory.file);
    if (forked)
        tt_thread_after_fork(atomic_load(&run->header->gate));
    if (!tt_settings.portable && tt_settings.clock == TT_CLOCK_COUNTER && tt_settings.grain == TT_GRAIN_CALL_SITE)
        __atomic_store_n(tt_measure_has_counters() ? &run->lanes.counted_cpus : &run->lanes.fast_cpus,
                         run->shape.ring_count - 1, __ATOMIC_RELEASE);
    /* Release: other threads must see the whole run before they record. */
    atomic_store_explicit(&run->live, true, memory_order_release);
}

bool tt_run_start(void)
{
    /* An interposed libc function that records must not wait for its own caller. */
    if (atomic_load(&untraced) || tt_self.starting)
        return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    tt_self.starting = true;
    const pid_t pid = getpid();
    while (atomic_exchange(&starter, pid) == pid)
        sched_yield();
    if (!atomic_load(&tt_this_run->live) && !atomic_load(&untraced))
        start();
    atomic_store(&starter, 0);
    tt_self.starting = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !atomic_load(&untraced);
}

const uint64_t *tt_run_gate(void)
{
    static const uint64_t closed = 0;
    if (atomic_load(&untraced))
        return &closed;
    return atomic_load(&tt_this_run->live) ? (const uint64_t *)&tt_this_run->header->gate : NULL;
}

void tt_run_ask_about_locks(void)
{
    if (!tt_run_takes_locks() && !atomic_load(&tt_this_run->has_asked) &&
        !atomic_exchange(&tt_this_run->has_asked, true))
        tt_link_wake();
}

void tt_run_revise(void)
{
    atomic_fetch_add(&tt_this_run->header->revision, 1);
}

int tt_run_annotate(const char *key, const char *value)
{
    if (!key || !*key || !value || !*value)
        return EINVAL;
    TT_USES_RUN;
    if (!tt_run_ready())
        return 0;
    const uint64_t key_id = tt_intern_text(key), value_id = tt_intern_text(value);
    const uint64_t entry = key_id << 32 | value_id;
    for (size_t i = 0; key_id && value_id && i < TT_MAX_ANNOTATIONS; i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&kept.annotations[i], &found, entry) || found >> 32 == key_id) {
            atomic_store(&kept.annotations[i], entry);
            atomic_store(&tt_this_run->header->annotations[i], entry);
            tt_run_revise();
            return 0;
        }
    }
    return ENOSPC;
}

/* Through the header, so that a full ring cannot drop it, nor a collector of release 0.1 stumble over it. */
void tt_run_snapshot(tt_name_t reason)
{
    TT_USES_RUN;
    if (!tt_run_ready())
        return;
    tt_header_t *const header = tt_this_run->header;
    atomic_store(&header->snapshot_ticks, tt_clock_read_ordered(tt_settings.clock));
    atomic_store(&header->snapshot_reason, reason);
    atomic_fetch_add(&header->snapshot_calls, 1);
}

void tt_run_exit(void)
{
    if (!atomic_load(&tt_this_run->live) || kept.pid != getpid())
        return;
    atomic_store(&tt_this_run->header->exit_ticks, tt_clock_read(tt_settings.clock));
    atomic_store(&tt_this_run->header->exited, 1);
    tt_link_check_at_exit();
}
