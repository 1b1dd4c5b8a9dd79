#include "runtime/trace/grain.h"

#include "runtime/trace/modules.h"
#include "runtime/trace/names.h"
#include "runtime/trace/thread.h"
#include "runtime/trace/unwind.h"
#include "shm/record.h"

uint64_t tt_grain_call_path(const void *address)
{
    uint64_t frames[TT_MAX_PATH_FRAMES];
    const uint32_t count = tt_unwind_from((uintptr_t)address, frames, TT_MAX_PATH_FRAMES);
    if (count == 1)
        return 0;
    for (uint32_t i = 0; i < count; i++)
        frames[i] = tt_site_of((const void *)frames[i], &tt_self.sites);
    const tt_name_t path = tt_intern(frames, count * sizeof *frames);
    return path ? tt_site(TT_SITE_PATH, path) : 0;
}

/* An event is named after what was called. */
uint64_t tt_grain_function(tt_name_t name)
{
    return name ? tt_site(TT_SITE_TEXT, name) : 0;
}
