#define TT_COUNTER_NAME "tsc"
#define TT_COUNTER_CLOCKSOURCE "tsc"

static inline uint64_t tt_counter_read(void)
{
    return __builtin_ia32_rdtsc();
}

/* Keeps the next read after every earlier load. */
static inline void tt_counter_fence(void)
{
    __asm__ __volatile__("lfence" : : : "memory");
}

/* Not before earlier instructions have finished, nor after later ones have begun. */
static inline uint64_t tt_counter_read_ordered(void)
{
    uint32_t low, high;
    __asm__ __volatile__("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

/* The frequency is not known without measuring it; this is 0.1 to 0.4 s. */
static inline uint64_t tt_counter_moment(void)
{
    return UINT64_C(1) << 29;
}
