#include "kernel/governor.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "shm/clock.h"

#define BLOCK_COST_NS (TT_NS_PER_S / 4000)
#define MOST_CREDIT_NS (500 * BLOCK_COST_NS)
#define REOPENING_CREDIT_NS (16 * BLOCK_COST_NS)
#define GLIMPSE_INTERVAL_NS (250 * TT_NS_PER_MS)

void governor_init(governor_t *governor, const events_t *events)
{
    *governor = (governor_t){.events = events, .gates = xcalloc(events->buffers->cpu_count, sizeof(gate_t))};
}

void governor_free(governor_t *governor)
{
    free(governor->gates);
}

bool governor_review(governor_t *governor, uint64_t now_ns)
{
    const uint64_t earned_ns = elapsed(governor->reviewed_ns, now_ns);
    governor->reviewed_ns = now_ns;
    bool is_limiting = false;
    for (uint32_t cpu = 0; cpu < governor->events->buffers->cpu_count; cpu++) {
        gate_t *const gate = &governor->gates[cpu];
        gate->credit_ns = min_u64(elapsed(gate->blocks * BLOCK_COST_NS, gate->credit_ns + earned_ns), MOST_CREDIT_NS);
        gate->blocks = 0;
        const bool was_open = !gate->closed_ns;
        const bool is_open =
            was_open ? gate->credit_ns > 0
                     : gate->credit_ns >= REOPENING_CREDIT_NS || now_ns - gate->closed_ns >= GLIMPSE_INTERVAL_NS;
        if (is_open != was_open) {
            events_enable(governor->events, SOURCE_BLOCKS, cpu, is_open);
            gate->closed_ns = is_open ? 0 : now_ns;
        }
        is_limiting |= !is_open || !was_open;
    }
    return is_limiting;
}
