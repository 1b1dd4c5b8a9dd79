#include "runtime/counters/papi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The part of papi.h that we use. It has not changed since PAPI 5, and a build should not need the header. */
enum { PAPI_OK = 0, PAPI_EINVAL = -1, PAPI_NULL = -1, PAPI_DOMAIN = 5, PAPI_DOM_USER = 1, PAPI_DOM_KERNEL = 2 };

typedef union {
    struct {
        int component, set, domain;
    };
    char room_for_other_options[1024];
} papi_option_t;

#define PAPI_CALLS(X)                                                                                                  \
    X(library_init, (int version))                                                                                     \
    X(thread_init, (unsigned long (*identify)(void)))                                                                  \
    X(unregister_thread, (void))                                                                                       \
    X(create_eventset, (int *set))                                                                                     \
    X(assign_eventset_component, (int set, int component))                                                             \
    X(set_opt, (int option, papi_option_t *value))                                                                     \
    X(add_named_event, (int set, const char *name))                                                                    \
    X(start, (int set))                                                                                                \
    X(read, (int set, long long *values))                                                                              \
    X(stop, (int set, long long *values))                                                                              \
    X(cleanup_eventset, (int set))                                                                                     \
    X(destroy_eventset, (int *set))

static struct {
#define DECLARE(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    PAPI_CALLS(DECLARE)
#undef DECLARE
} papi;

static pid_t loaded_in;
static tt_counter_t witness = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .modes = TT_USER_MODE};

/* PAPI's file name and its start-up call both carry the version, as 10 * major + minor here. */
enum { NEWEST_VERSION = 89, OLDEST_VERSION = 55 };

static void *open_library(void)
{
    /* Naming dlopen would make every static link warn. */
    void *(*const open_by_name)(const char *, int) = dlsym(RTLD_DEFAULT, "dlopen");
    if (!open_by_name)
        return NULL;
    void *library = open_by_name("libpapi.so", RTLD_NOW);
    for (int version = NEWEST_VERSION; !library && version >= OLDEST_VERSION; version--) {
        char name[32];
        snprintf(name, sizeof name, "libpapi.so.%d.%d", version / 10, version % 10);
        library = open_by_name(name, RTLD_NOW);
    }
    return library;
}

static bool find_calls(void *library)
{
    bool found = true;
#define FIND(name, parameters) found &= (papi.name = dlsym(library, "PAPI_" #name)) != NULL;
    PAPI_CALLS(FIND)
#undef FIND
    return found;
}

static unsigned long identify_thread(void)
{
    return (unsigned long)gettid();
}

static bool start_library(void)
{
    int result = PAPI_EINVAL;
    for (int version = NEWEST_VERSION; result == PAPI_EINVAL && version >= OLDEST_VERSION; version--)
        result = papi.library_init((version / 10) << 24 | (version % 10) << 16);
    return result > 0 && papi.thread_init(identify_thread) == PAPI_OK;
}

tt_trouble_t tt_papi_load(bool mixed_cores)
{
    static bool tried;
    if (!tried) {
        tried = true;
        void *const library = open_library();
        if (library && find_calls(library) && start_library())
            loaded_in = getpid();
        dlerror(); /* the program must not find our failures there */
        if (mixed_cores) {
            witness.type = PERF_TYPE_HARDWARE;
            witness.config = PERF_COUNT_HW_CPU_CYCLES;
        }
    }
    return loaded_in ? TT_NO_TROUBLE : TT_TROUBLE_NO_PAPI;
}

static bool add_counter(int set, const tt_counter_t *counter)
{
    if (counter->kind == TT_KIND_PRESET)
        return papi.add_named_event(set, counter->name) == PAPI_OK;
    char event[TT_COUNTER_NAME_SIZE], name[64];
    if (counter->type == PERF_TYPE_RAW)
        snprintf(event, sizeof event, "r%llx", (unsigned long long)counter->config);
    else
        snprintf(event, sizeof event, "%.*s", (int)strcspn(counter->name, ":"), counter->name);
    snprintf(name, sizeof name, "%s::%s:u=%d:k=%d", counter->type == PERF_TYPE_RAW ? "perf_raw" : "perf", event,
             (counter->modes & TT_USER_MODE) != 0, (counter->modes & TT_KERNEL_MODE) != 0);
    return papi.add_named_event(set, name) == PAPI_OK;
}

/* Presets take their modes from the set. */
static int domain_of(const tt_counter_t *counters, uint32_t columns)
{
    for (uint32_t left = columns; left; left &= left - 1)
        if (counters[__builtin_ctz(left)].modes & TT_KERNEL_MODE)
            return PAPI_DOM_USER | PAPI_DOM_KERNEL;
    return PAPI_DOM_USER;
}

static bool start_set(int *set, const tt_counter_t *counters, uint32_t columns)
{
    if (papi.create_eventset(set) != PAPI_OK || papi.assign_eventset_component(*set, 0) != PAPI_OK)
        return false;
    papi_option_t option = {.set = *set, .domain = domain_of(counters, columns)};
    if (papi.set_opt(PAPI_DOMAIN, &option) != PAPI_OK)
        return false;
    for (uint32_t left = columns; left; left &= left - 1)
        if (!add_counter(*set, &counters[__builtin_ctz(left)]))
            return false;
    return papi.start(*set) == PAPI_OK;
}

static tt_trouble_t open_set(tt_papi_set_t *set, const tt_counter_t *counters, uint32_t columns)
{
    const tt_trouble_t trouble = tt_group_open(&set->witness, &witness, 1, TT_GROUP_LOW_DESCRIPTOR);
    if (trouble)
        return trouble;
    set->columns = columns;
    if (start_set(&set->handle, counters, columns))
        return TT_NO_TROUBLE;
    tt_papi_close(set);
    return TT_TROUBLE_PAPI_REFUSED;
}

tt_trouble_t tt_papi_open(tt_papi_set_t *set, const tt_counter_t *counters, uint32_t columns)
{
    static atomic_flag opening = ATOMIC_FLAG_INIT;
    *set = (tt_papi_set_t){.handle = PAPI_NULL};
    if (!columns)
        return TT_NO_TROUBLE;
    if (getpid() != loaded_in)
        return TT_TROUBLE_PAPI_FORKED;
    /* One thread at a time, so that the witness's number reflects the descriptors that PAPI has taken. Not a mutex,
     * which the pthread adapter would record. */
    while (atomic_flag_test_and_set(&opening))
        usleep(100);
    const tt_trouble_t trouble = open_set(set, counters, columns);
    atomic_flag_clear(&opening);
    return trouble;
}

tt_trouble_t tt_papi_read(const tt_papi_set_t *set, uint64_t *values)
{
    long long totals[TT_MAX_COUNTERS];
    uint64_t ignored;
    const tt_trouble_t trouble = tt_group_read(&set->witness, &ignored);
    if (trouble)
        return trouble;
    if (papi.read(set->handle, totals) != PAPI_OK)
        return TT_TROUBLE_INTERRUPTED;
    size_t taken = 0;
    for (uint32_t left = set->columns; left; left &= left - 1)
        values[__builtin_ctz(left)] = (uint64_t)totals[taken++];
    return TT_NO_TROUBLE;
}

void tt_papi_close(tt_papi_set_t *set)
{
    long long totals[TT_MAX_COUNTERS];
    uint64_t ignored;
    /* Better to leak the set than to have PAPI close what is now the program's. */
    if (set->columns && tt_group_read(&set->witness, &ignored) != TT_TROUBLE_CLOSED) {
        papi.stop(set->handle, totals);
        papi.cleanup_eventset(set->handle);
        papi.destroy_eventset(&set->handle);
        papi.unregister_thread();
    }
    tt_group_close(&set->witness);
    set->columns = 0;
}
