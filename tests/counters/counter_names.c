/* Names become the numbers that perf gives them. */
#include "runtime/counters/names.h"
#include "tests/check.h"

#include <linux/perf_event.h>
#include <string.h>

#define CACHE(cache, operation, result)                                                                                \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                        \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

static void check_name(const char *text, const char *column, uint32_t type, uint64_t config, uint32_t modes)
{
    tt_counter_t counter;
    CHECK(tt_counter_parse(text, &counter));
    CHECK(strcmp(counter.name, column) == 0);
    CHECK_EQ(counter.type, type);
    CHECK_EQ(counter.config, config);
    CHECK_EQ(counter.modes, modes);
}

int main(void)
{
    check_name("cpu-cycles", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0);
    check_name("branch-misses:k", "branch-misses:k", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, TT_KERNEL_MODE);
    check_name("faults:u", "page-faults:u", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, TT_USER_MODE);
    check_name("l1-dcache-load-misses", "L1-dcache-load-misses", CACHE(L1D, READ, MISS), 0);
    check_name("llc-stores", "LLC-stores", CACHE(LL, WRITE, ACCESS), 0);
    check_name("branch-loads", "branch-loads", CACHE(BPU, READ, ACCESS), 0);
    check_name("node-prefetch-misses", "node-prefetch-misses", CACHE(NODE, PREFETCH, MISS), 0);
    check_name("l1-icache-prefetch-misses:ku", "L1-icache-prefetch-misses:uk", CACHE(L1I, PREFETCH, MISS), 3);
    check_name("r01c2:u", "r01c2:u", PERF_TYPE_RAW, 0x1c2, TT_USER_MODE);
    check_name("r0xffffffffffffffff", "r0xffffffffffffffff", PERF_TYPE_RAW, UINT64_MAX, 0);
    check_name("papi_l1_dcm", "PAPI_L1_DCM", 0, 0, 0);

    const char *const bad[] = {"",  ":u",  "cycle", "cycles:",  "cycles:x",           "cycles:u:k",
                               "r", "r0x", "r12g",  "papi_a\"", "r10000000000000000", "papi_tot_ins:u"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        CHECK(!tt_counter_parse(bad[i], &(tt_counter_t){0}));
    return 0;
}
