/* A process that records little. With an argument it also prints its memory, in KiB. */
#include <stdio.h>
#include <string.h>
#include <ticktrail/trace.h>

int main(int argc, char **argv)
{
    const tt_name_t name = tt_name(argv[0]);
    for (uint64_t i = 0; i < 10; i++)
        tt_mark(name, i);
    FILE *const status = argc > 1 ? fopen("/proc/self/smaps_rollup", "r") : NULL;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "Rss:", strlen("Rss:")) == 0)
            fputs(line + strlen("Rss:"), stdout);
    return status && fclose(status) != 0;
}
