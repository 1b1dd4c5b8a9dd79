/* The mapped page's protocol, against a made-up page: no machine at hand makes a read retry on demand. */
#include "runtime/counters/page.h"
#include "tests/check.h"

static struct perf_event_mmap_page page;
static uint64_t registers[4];
static int reads, moves_left;

/* While moves are left, acts as a kernel that preempts the reader and gives the counter another register. */
static uint64_t read_register(uint32_t index)
{
    reads++;
    if (moves_left > 0) {
        moves_left--;
        registers[index] = 0xdead;
        page.lock += 2;
        page.offset += 1000;
        registers[page.index++] = 7;
    }
    return registers[index];
}

static void reset(int64_t offset, uint16_t width, uint64_t value)
{
    page = (struct perf_event_mmap_page){
        .index = 1, .offset = offset, .time_enabled = 5, .time_running = 5, .pmc_width = width};
    page.cap_user_rdpmc = 1;
    registers[0] = value;
    reads = 0;
}

static uint64_t total(void)
{
    uint64_t value = 0;
    CHECK(tt_page_read(&page, read_register, &value));
    return value;
}

static void check_refused(void)
{
    uint64_t value;
    CHECK(!tt_page_read(&page, read_register, &value));
    CHECK_EQ(reads, 0); /* the instruction could trap */
}

int main(void)
{
    reset(100, 48, 23);
    CHECK_EQ(total(), 123);

    /* x86 starts a counter at minus its period. */
    reset(INT64_C(0x7fffffffffff), 48, UINT64_C(0x800000000001) + 42);
    CHECK_EQ(total(), 42);
    reset(INT64_C(5000000000), 32, UINT32_MAX - 9);
    CHECK_EQ(total(), 4999999990);
    reset(0, 32, UINT64_C(0xabcd00000005));
    CHECK_EQ(total(), 5);
    reset(INT64_MAX, 64, (uint64_t)INT64_MIN + 10);
    CHECK_EQ(total(), 9);

    reset(100, 48, 23);
    moves_left = 2;
    CHECK_EQ(total(), 2107);
    CHECK_EQ(reads, 3);

    reset(100, 48, 23);
    page.index = 0;
    check_refused();
    reset(100, 48, 23);
    page.cap_user_rdpmc = 0;
    check_refused();
    reset(100, 48, 23);
    page.time_enabled++;
    check_refused();
    return 0;
}
