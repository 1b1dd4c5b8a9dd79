/* Reading a counter through perf's mapped page.
 *
 * The total is the page's `offset` plus the hardware register, which is `pmc_width` bits wide and signed. The kernel
 * rewrites the page, and changes `lock`, whenever it moves the counter. It does so on this thread's own CPU, so
 * compiler barriers are enough, and a read that saw `lock` change starts again.
 */
#ifndef TT_COUNTERS_PAGE_H
#define TT_COUNTERS_PAGE_H

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef const volatile struct perf_event_mmap_page tt_page_t;

static inline uint64_t tt_sign_extend(uint64_t value, uint32_t width)
{
    const uint32_t unused = (64 - width) & 63;
    return (uint64_t)((int64_t)(value << unused) >> unused);
}

/* False if the counter is not in a register that may be read, or has ever missed some of the thread's time. */
static inline bool tt_page_read(tt_page_t *page, uint64_t (*read_register)(uint32_t index), uint64_t *total)
{
    uint32_t lock;
    bool whole;
    do {
        lock = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        const uint32_t index = page->index;
        whole = page->cap_user_rdpmc && index != 0 && page->time_enabled == page->time_running;
        if (whole)
            *total = (uint64_t)page->offset + tt_sign_extend(read_register(index - 1), page->pmc_width);
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != lock);
    return whole;
}

#endif
