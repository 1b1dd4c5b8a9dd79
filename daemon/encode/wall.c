#include "daemon/encode/wall.h"

#include "shm/clock.h"

#include <string.h>

char *wall_print(wall_t *wall, char *out, uint64_t unix_ns)
{
    const uint64_t second = unix_ns / TT_NS_PER_S;
    struct tm parts;
    if ((second != wall->second || !*wall->date) && gmtime_r(&(time_t){(time_t)second}, &parts))
        strftime(wall->date, sizeof wall->date, "%Y-%m-%dT%H:%M:%S.", &parts);
    wall->second = second;
    out = stpcpy(out, wall->date);
    for (uint64_t digits = 9, rest = unix_ns % TT_NS_PER_S; digits-- > 0; rest /= 10)
        out[digits] = (char)('0' + rest % 10);
    return stpcpy(out + 9, "Z");
}
