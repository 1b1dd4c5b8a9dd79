/* For each number on standard input, records that many marks, whose args count up from 0, and prints the total.
 * An argument names the marks. */
#include <stdio.h>
#include <stdlib.h>
#include <ticktrail/trace.h>

int main(int argc, char **argv)
{
    const tt_name_t name = tt_name(argc > 1 ? argv[1] : "step, \"quoted\"");
    unsigned long total = 0;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        for (unsigned long left = strtoul(line, NULL, 10); left; left--)
            tt_mark(name, total++);
        printf("%lu\n", total);
        fflush(stdout);
    }
    return 0;
}
