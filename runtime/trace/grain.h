/* Sites at the grains beyond `call-site`. Safe in a signal handler. Each gives 0 when it can add nothing to the call
 * site, and the caller then records that. */
#ifndef TT_TRACE_GRAIN_H
#define TT_TRACE_GRAIN_H

#include <stdint.h>
#include <ticktrail/trace.h>

uint64_t tt_grain_call_path(const void *address);

/* As much of the call path from `caller` as a reader needs to find the program's own code in it; at the grain
 * `call-path`, all of it. A thread's function, unless it is NULL, goes in front. */
uint64_t tt_grain_own_path(const void *entry, const void *caller);

uint64_t tt_grain_function(tt_name_t name);

#endif
