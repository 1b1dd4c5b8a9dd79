/* Units of a known number of instructions, which each work_start has as its arg. arm64 only. */
#include <ticktrail/trace.h>

#define LOOP_LENGTH 1000

static __attribute__((noinline)) void unit(uint64_t number, uint64_t instructions)
{
    uint64_t laps = instructions / LOOP_LENGTH;
    tt_event(TT_WORK_START, 1, number, 0, 0, instructions);
    __asm__ __volatile__("1: .rept %c1\n"
                         "nop\n"
                         ".endr\n"
                         "subs %0, %0, 1\n"
                         "b.ne 1b"
                         : "+r"(laps)
                         : "i"(LOOP_LENGTH - 2)
                         : "cc");
    tt_event(TT_WORK_END, 1, number, 0, 0, 0);
}

int main(void)
{
    static const uint64_t sizes[] = {1000, 1000, 2000, 50000, 1000000, 300000000, 5000000000, 1000};
    for (uint64_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        unit(i, sizes[i]);
    const tt_name_t name = tt_name("back to back");
    for (uint64_t i = 0; i < 1000; i++)
        tt_mark(name, i);
    return 0;
}
