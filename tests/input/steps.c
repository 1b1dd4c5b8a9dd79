/* steps COUNT [FROM TO]: spans of equal work. Those numbered FROM to TO do it 12 times, and don't say so. */
#include <stdlib.h>
#include <ticktrail/trace.h>

static long count, slow_from, slow_to;

static void work(long size)
{
    for (volatile long i = 0; i < size; i++)
        continue;
}

static void take_steps(void)
{
    enum { SIZE = 300000 };
    const tt_name_t step = tt_name("step"), edge = tt_name("edge");
    for (long i = 0; i < count; i++) {
        if (slow_to && (i == slow_from || i == slow_to))
            tt_mark(edge, (uint64_t)i);
        tt_begin(step, SIZE);
        work(i >= slow_from && i < slow_to ? 12 * SIZE : SIZE);
        tt_end(step, 0);
    }
}

int main(int argc, char **argv)
{
    count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    slow_from = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    slow_to = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    take_steps();
    return 0;
}
