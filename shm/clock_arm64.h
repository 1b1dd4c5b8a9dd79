#define TT_COUNTER_NAME "cntvct"
#define TT_COUNTER_CLOCKSOURCE "arch_sys_counter"

static inline uint64_t tt_counter_read(void)
{
    uint64_t ticks;
    __asm__ __volatile__("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    return ticks;
}

/* Keeps the next read after every earlier load. */
static inline void tt_counter_fence(void)
{
    __asm__ __volatile__("dsb ld" : : : "memory");
}

/* Not before earlier instructions have finished, nor after later ones have begun. */
static inline uint64_t tt_counter_read_ordered(void)
{
    const uint64_t ticks = tt_counter_read();
    __asm__ __volatile__("isb" : : : "memory");
    return ticks;
}

static inline uint64_t tt_counter_moment(void)
{
    uint64_t frequency;
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    return frequency / 4;
}
