#include "daemon/encode/wall.h"

#include "shm/clock.h"

#include <string.h>

char *wall_print(char *out, uint64_t unix_ns)
{
    static time_t known = -1;
    static char date[32];
    const time_t second = (time_t)(unix_ns / TT_NS_PER_S);
    struct tm parts;
    if (second != known && gmtime_r(&second, &parts))
        strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S.", &parts);
    known = second;
    out = stpcpy(out, date);
    for (uint64_t digits = 9, rest = unix_ns % TT_NS_PER_S; digits-- > 0; rest /= 10)
        out[digits] = (char)('0' + rest % 10);
    return stpcpy(out + 9, "Z");
}
