#include "runtime/trace/grain.h"

#include "runtime/trace/modules.h"
#include "runtime/trace/names.h"
#include "runtime/trace/settings.h"
#include "runtime/trace/thread.h"
#include "runtime/trace/unwind.h"
#include "shm/record.h"

static uint64_t intern_path(uint64_t *frames, uint32_t count)
{
    if (count == 1)
        return 0;
    for (uint32_t i = 0; i < count; i++)
        frames[i] = tt_site_of((const void *)frames[i], &tt_self.sites);
    const tt_name_t path = tt_intern(frames, count * sizeof *frames);
    return path ? tt_site(TT_SITE_PATH, path) : 0;
}

uint64_t tt_grain_call_path(const void *address)
{
    uint64_t frames[TT_MAX_PATH_FRAMES];
    return intern_path(frames, tt_unwind_from((uintptr_t)address, frames, TT_MAX_PATH_FRAMES));
}

/* Up to the first frame that is surely the program's own, or else the last that may be. */
static uint32_t frames_needed(const uint64_t *frames, uint32_t count)
{
    uint32_t needed = 1;
    for (uint32_t i = 1; i < count; i++) {
        const tt_code_t code = tt_code_at((const void *)frames[i]);
        const bool is_start = i + 1 == count && count < TT_MAX_PATH_FRAMES && needed < i; /* _start, below libc */
        if (code != TT_CODE_SYSTEM && !is_start)
            needed = i + 1;
        if (code == TT_CODE_OWN)
            break;
    }
    return needed;
}

uint64_t tt_grain_own_path(const void *entry, const void *caller)
{
    if (!entry && tt_settings.grain == TT_GRAIN_CALL_PATH)
        return tt_grain_call_path(caller);
    if (!caller || tt_code_at(entry ? entry : caller) == TT_CODE_OWN)
        return 0;
    uint64_t frames[TT_MAX_PATH_FRAMES] = {(uintptr_t)entry};
    const uint32_t first = entry != NULL;
    const uint32_t count = first + tt_unwind_from((uintptr_t)caller, frames + first, TT_MAX_PATH_FRAMES - first);
    return intern_path(frames, frames_needed(frames, count));
}

/* An event is named after what was called. */
uint64_t tt_grain_function(tt_name_t name)
{
    return name ? tt_site(TT_SITE_TEXT, name) : 0;
}
