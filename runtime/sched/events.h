/* What the runtime's events share. */
#ifndef TT_SCHED_EVENTS_H
#define TT_SCHED_EVENTS_H

#include "runtime/sched/state.h"
#include "runtime/trace/adapter.h"

#include <ticktrail/trace.h>

/* UNLIKELY alone leaves GCC jumping over each call, and taken branches are much of what a switch costs. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
__attribute__((cold)) void(tt_event)(tt_event_type_t type, uint64_t vp, uint64_t unit, tt_name_t name, const void *site,
                                     uint64_t arg);

/* As tt_event(), but the arguments cost nothing while the type is not wanted. */
#define RECORD(type, ...) (UNLIKELY(tt_wanted(type)) ? (tt_event)(type, __VA_ARGS__) : (void)0)

/* The same for an event that the master may record in a usual pass, where those that would be dropped are only counted.
 */
#define RECORD_ON(core, type, ...)                                                                                     \
    (!UNLIKELY(tt_wanted(type)) ? (void)0 : (core)->skipped ? (void)(core)->skipped++ : (tt_event)(type, __VA_ARGS__))

#define RECORD_CORE(type, arg) RECORD(type, 0, TT_NO_UNIT, 0, NULL, arg)

ALWAYS_INLINE tt_name_t request_name(tt_request_type_t *type)
{
    uint64_t name = __atomic_load_n(&type->private_[0], __ATOMIC_ACQUIRE);
    if (UNLIKELY(!name)) {
        name = tt_name(type->name);
        __atomic_store_n(&type->private_[0], name, __ATOMIC_RELEASE);
    }
    return (tt_name_t)name;
}

/* About the request of a suspended VP, and so about the unit that has just ended. */
#define RECORD_REQUEST(event, vp, arg)                                                                                 \
    RECORD_ON((vp)->core, event, (vp)->id, (vp)->unit - 1, request_name((vp)->type), NULL, arg)

#endif
