#include "runtime/sched/locks.h"

#include <sched.h>

/* After this many, the holder has probably been preempted, and others may need the CPU more. */
#define PATIENT_SPINS 4096

guard_t tt_guards[1 << GUARD_BITS];

void tt_spin_contend(spin_t *lock)
{
    do {
        for (unsigned spins = 0; atomic_load_explicit(lock, memory_order_relaxed); spins++) {
            if (spins < PATIENT_SPINS)
                arch_pause();
            else
                sched_yield();
        }
    } while (atomic_exchange_explicit(lock, 1, memory_order_acquire));
}
