#include <ticktrail/trace.h>

void entry(void);

void entry(void)
{
    tt_mark(tt_name("in the plug-in"), 0);
}
