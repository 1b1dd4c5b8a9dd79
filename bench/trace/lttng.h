/* The peer's tracepoint: a name and an argument, as tt_mark has, and none of the contexts that would slow it. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/trace/lttng.h"

#if !defined(TT_BENCH_TRACE_LTTNG_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TT_BENCH_TRACE_LTTNG_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, mark, LTTNG_UST_TP_ARGS(uint32_t, name, uint64_t, arg),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint32_t, name, name)
                                                   lttng_ust_field_integer(uint64_t, arg, arg)))

#endif

#include <lttng/tracepoint-event.h>
