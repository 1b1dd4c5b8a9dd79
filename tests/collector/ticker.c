/* For each line "NAME COUNT" on standard input, records COUNT marks in a unit of VP 7, and echoes the line. */
#include <stdio.h>
#include <ticktrail/trace.h>

int main(void)
{
    char line[128], name[64];
    for (unsigned long count = 0; fgets(line, sizeof line, stdin) && sscanf(line, "%63s %lu", name, &count) == 2;) {
        const tt_name_t id = tt_name(name);
        tt_event(TT_WORK_START, 7, 0, 0, NULL, 0);
        for (unsigned long i = 0; i < count; i++)
            tt_mark(id, i);
        tt_event(TT_WORK_END, 7, 0, 0, NULL, 0);
        fputs(line, stdout);
        fflush(stdout);
    }
    return 0;
}
