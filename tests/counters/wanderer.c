/* wanderer STEP...: moves among the made-up cores, and marks each step. P, E or N and a time is a run on a performance
 * core, an efficiency core or with no counter; in lower case it comes in the middle of the mark's read. R and a number
 * is a performance core's first register. */
#include "tests/counters/mock_pmu.h"

#include <ctype.h>
#include <stdlib.h>
#include <ticktrail/trace.h>

int main(int argc, char **argv)
{
    tt_mark(tt_name("start"), 0);
    for (int i = 1; i < argc; i++) {
        const int letter = toupper(*argv[i]);
        const mock_core_t core = letter == 'P' ? MOCK_PERFORMANCE : letter == 'E' ? MOCK_EFFICIENCY : MOCK_NO_COUNTER;
        const uint64_t number = strtoull(argv[i] + 1, NULL, 10);
        if (letter == 'R')
            mock_first_register((uint32_t)number);
        else
            (islower(*argv[i]) ? mock_run_during_read : mock_run)(core, number);
        tt_mark(tt_name(argv[i]), 0);
    }
    return 0;
}
