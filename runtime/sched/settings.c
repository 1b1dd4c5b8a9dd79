#include "runtime/sched/settings.h"

#include "base/parse.h"
#include "runtime/sched/assigners.h"
#include "runtime/sched/pool.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_STACK_SIZE ((size_t)256 << 10)
#define FAST_CALLS 4096
#define KNOWN_FLAGS (TT_ALWAYS_SUSPEND | TT_UNGUARDED_STACKS)

/* Room for the most CPUs that a kernel can be built for. */
typedef struct {
    cpu_set_t sets[8192 / CPU_SETSIZE];
} cpus_t;

runtime_t tt_runtime;

static bool is_valid(const tt_config_t *config)
{
    static const tt_config_t zeros;
    return config->slots <= MAX_SLOTS && config->stack_size <= (size_t)1 << MAX_STACK_LOG &&
           !(config->flags & ~(uint64_t)KNOWN_FLAGS) && (!config->assigner || tt_assigner_is_valid(config->assigner)) &&
           memcmp(config->reserved, zeros.reserved, sizeof zeros.reserved) == 0;
}

/* `word`, if there is one, is another way to ask for the default. */
static unsigned from_environment(const char *variable, unsigned most, unsigned usual, const char *word)
{
    const char *const text = getenv(variable);
    uint64_t value = 0;
    if (!text || !*text || (word && tt_parse_choice(text, &word, 1) == 0))
        return usual;
    if (tt_parse_count(text, &value) && value >= 1 && value <= most)
        return (unsigned)value;
    fprintf(stderr, "ticktrail: %s takes a number from 1 to %u%s%s. Using %u.\n", variable, most, word ? ", or " : "",
            word ? word : "", usual);
    return usual;
}

static void set_up_cores(const cpus_t *allowed)
{
    unsigned cpu = 0;
    for (unsigned i = 0; i < tt_runtime.core_count; i++, cpu++) {
        while (!CPU_ISSET_S(cpu, sizeof *allowed, allowed->sets))
            cpu++;
        core_t *const core = &tt_runtime.cores[i];
        *core = (core_t){.index = i, .cpu = cpu, .woken_end = &core->woken, .timers.earliest = NEVER};
        core->neighbour = (i + 1) % tt_runtime.core_count;
    }
}

int tt_settings_apply(const tt_config_t *config)
{
    if (!is_valid(config))
        return EINVAL;
    cpus_t allowed;
    if (sched_getaffinity(0, sizeof allowed, allowed.sets) != 0)
        return EAGAIN;
    const unsigned available = (unsigned)CPU_COUNT_S(sizeof allowed, allowed.sets);
    const unsigned wanted =
        config->cores ? config->cores : from_environment("TICKTRAIL_CORES", available, available, "all");
    const unsigned core_count = wanted < available ? wanted : available;
    tt_runtime = (runtime_t){
        .cores = aligned_alloc(alignof(core_t), core_count * sizeof(core_t)),
        .core_count = core_count,
        .slot_count = config->slots ? config->slots : from_environment("TICKTRAIL_SLOTS", MAX_SLOTS, 1, NULL),
        .alone = core_count == 1,
        .guarded = !(config->flags & TT_UNGUARDED_STACKS),
        .fast_calls = config->flags & TT_ALWAYS_SUSPEND ? 0 : FAST_CALLS,
        .stack_class = stack_class_for(config->stack_size ? config->stack_size : DEFAULT_STACK_SIZE),
        .assigner = config->assigner,
    };
    if (!tt_runtime.cores)
        return EAGAIN;
    set_up_cores(&allowed);
    return 0;
}

void tt_pin_thread(const core_t *core)
{
    cpus_t one;
    CPU_ZERO_S(sizeof one, one.sets);
    CPU_SET_S(core->cpu, sizeof one, one.sets);
    if (sched_setaffinity(0, sizeof one, one.sets) != 0)
        fprintf(stderr, "ticktrail: cannot pin a core to CPU %u: %s. It runs unpinned.\n", core->cpu, strerror(errno));
}
