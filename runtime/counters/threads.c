/* Readers live in a table and not in their threads, so that others can close them: a forked child closes them all,
 * and a new thread closes those whose thread ended without running its destructor. */
#include "runtime/counters/threads.h"

#include "runtime/counters/plan.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_THREADS 65536

/* glibc allocates to set any later key, which a signal handler must not. */
#define KEYS_WITHOUT_ALLOCATION 32

enum { FREE = 0, CHANGING = -1 };

typedef struct {
    _Alignas(64) _Atomic pid_t owner;
    tt_reader_t reader;
} slot_t;

static tt_thread_policy_t policy;
static slot_t *slots;
static _Atomic uint32_t slots_used, next_to_check;
static uint32_t generation = 1; /* forks so far, plus one */
static pthread_key_t key;
static bool has_key;

static _Thread_local struct {
    slot_t *slot;        /* NULL: the thread has no counters */
    uint32_t generation; /* in which it opened them */
    bool busy;           /* a nested event, from a signal handler or from PAPI's own locking, goes without */
    int destructor_rounds;
} self __attribute__((tls_model("initial-exec")));

_Thread_local const tt_group_t *tt_thread_pair __attribute__((tls_model("initial-exec")));

static bool take(slot_t *slot, pid_t owner)
{
    return atomic_load_explicit(&slot->owner, memory_order_relaxed) == owner &&
           atomic_compare_exchange_strong(&slot->owner, &owner, CHANGING);
}

static void release(slot_t *slot, tt_closer_t closer)
{
    tt_reader_close(&slot->reader, closer);
    atomic_store(&slot->owner, FREE);
}

/* Each new thread checks two slots and fills one, so the abandoned ones cannot pile up. */
static void close_abandoned(void)
{
    const uint32_t used = atomic_load(&slots_used);
    for (int i = 0; used && i < 2; i++) {
        slot_t *const slot = &slots[atomic_fetch_add(&next_to_check, 1) % used];
        const pid_t owner = atomic_load(&slot->owner);
        if (owner > 0 && tgkill(getpid(), owner, 0) != 0 && errno == ESRCH && take(slot, owner))
            release(slot, TT_CLOSED_BY_OTHER_THREAD);
    }
}

static slot_t *claim_slot(void)
{
    for (uint32_t i = 0; slots && i < MAX_THREADS; i++) {
        if (!take(&slots[i], FREE))
            continue;
        uint32_t used = atomic_load(&slots_used);
        while (used <= i && !atomic_compare_exchange_weak(&slots_used, &used, i + 1))
            continue;
        return &slots[i];
    }
    return NULL;
}

static void thread_ended(void *value)
{
    /* Wait for other destructors' events: the adapters end a thread in the second round. Sanitizers use the last. */
    if (++self.destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(key, value);
        return;
    }
    slot_t *const slot = self.generation == generation ? self.slot : NULL;
    self.slot = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    tt_thread_pair = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    /* The owner differs in a forked child that has recorded nothing. */
    if (slot && take(slot, gettid()))
        release(slot, TT_CLOSED_BY_OWNER);
    pthread_setcancelstate(cancel_state, NULL);
}

static __attribute__((noinline, cold)) void open_reader(void)
{
    self.slot = NULL;
    if (policy.plan->columns[TT_METHOD_PAPI] && policy.in_signal_handler())
        return; /* until the next reading */
    self.generation = generation;
    const uint32_t all_columns = (1u << policy.plan->count) - 1;
    if (policy.by_default && tt_calls_are_filtered()) {
        policy.on_trouble(all_columns, TT_TROUBLE_FILTERED);
        return;
    }
    close_abandoned();
    slot_t *const slot = claim_slot();
    if (!slot) {
        policy.on_trouble(all_columns, TT_TROUBLE_NO_MEMORY);
        return;
    }
    tt_reader_open(&slot->reader, policy.plan, policy.on_trouble);
    atomic_store(&slot->owner, gettid());
    self.slot = slot;
    if (has_key)
        pthread_setspecific(key, slot);
}

static uint32_t read_if_open(uint64_t *values)
{
    if (!self.slot)
        return 0;
    tt_reader_t *const reader = &self.slot->reader;
    const uint32_t measured = tt_reader_read(reader, values, policy.on_trouble);
    tt_thread_pair = measured == TT_PAIR_COLUMNS && reader->user.columns == TT_PAIR_COLUMNS ? &reader->user : NULL;
    return measured;
}

/* Opening and PAPI must not be entered twice, and PAPI has cancellation points. */
static __attribute__((noinline)) uint32_t read_undisturbed(uint64_t *values)
{
    int cancel_state;
    self.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (self.generation != generation)
        open_reader();
    const uint32_t measured = read_if_open(values);
    atomic_signal_fence(memory_order_seq_cst);
    self.busy = false;
    pthread_setcancelstate(cancel_state, NULL);
    return measured;
}

uint32_t tt_thread_read(uint64_t *values)
{
    if (self.busy)
        return 0;
    const bool is_simple = self.generation == generation && !policy.plan->columns[TT_METHOD_PAPI];
    return is_simple ? read_if_open(values) : read_undisturbed(values);
}

void tt_threads_start(const tt_thread_policy_t *new_policy)
{
    policy = *new_policy;
    void *const table = mmap(NULL, MAX_THREADS * sizeof *slots, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table != MAP_FAILED) {
        madvise(table, MAX_THREADS * sizeof *slots, MADV_NOHUGEPAGE);
        slots = table;
    }
    has_key = pthread_key_create(&key, thread_ended) == 0 &&
              (key < KEYS_WITHOUT_ALLOCATION || policy.plan->columns[TT_METHOD_PAPI]);
}

void tt_threads_after_fork(void)
{
    for (uint32_t i = atomic_exchange(&slots_used, 0); i-- > 0;)
        release(&slots[i], TT_CLOSED_BY_FORKED_CHILD);
    generation++;
}
