#include <ticktrail/trace.h>

void plugin_work(uint64_t round)
{
    tt_mark(tt_name("step"), round);
}
