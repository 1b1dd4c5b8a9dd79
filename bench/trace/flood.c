/* flood EVENTS: records as fast as it can. Ours are a scheduler's: units of 64 VPs with a span in each.
 * With no events it records one, and then stays silent until its input ends. */
#include <stdio.h>
#include <stdlib.h>
#include <ticktrail/trace.h>

#ifdef WITH_LTTNG
#include "bench/trace/lttng.h"
#endif

int main(int argc, char **argv)
{
    const uint64_t events = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    const tt_name_t request = tt_name("thread.mutex_lock"), span = tt_name("step");
    if (!events) {
        tt_mark(span, 0);
        return getchar() != EOF;
    }
#ifdef WITH_LTTNG
    for (uint64_t i = 0; i < events; i++)
        lttng_ust_tracepoint(bench, mark, request, i);
#else
    for (uint64_t i = 0; i < events / 4; i++) {
        tt_event(TT_WORK_START, 1 + i % 64, i / 64, 0, NULL, 0);
        tt_begin(span, i);
        tt_end(span, i);
        tt_event(TT_WORK_END, 1 + i % 64, i / 64, request, (const void *)main, 0);
    }
#endif
    return 0;
}
