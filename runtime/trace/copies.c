#include "runtime/trace/copies.h"

#include "runtime/trace/modules.h"

#include <dlfcn.h>
#include <string.h>

/* The payload is the distance from itself to this copy's table. */
__asm__(".pushsection .note.ticktrail, \"a\", %note\n"
        ".balign 4\n"
        ".long 10, 4, 1\n"
        ".asciz \"ticktrail\"\n"
        ".balign 4\n"
        ".hidden tt_this_copy\n"
        ".long tt_this_copy - .\n"
        ".popsection\n");

typedef struct {
    const tt_copy_t *owner;
    const char *our_file;
} search_t;

static int look_in(struct dl_phdr_info *module, size_t size, void *state)
{
    (void)size;
    search_t *const search = state;
    uint32_t length = 0;
    const char *const payload = tt_find_note(module, "ticktrail", 1, &length);
    int32_t distance = 0;
    if (!payload || length != sizeof distance)
        return 0;
    memcpy(&distance, payload, sizeof distance);
    const tt_copy_t *const copy = (const tt_copy_t *)(payload + distance);
    if (copy == &tt_this_copy)
        search->our_file = module->dlpi_name;
    if (atomic_load(&copy->owns_run))
        search->owner = copy;
    return search->owner != NULL;
}

/* For a plugin with a static copy: the kernel and the other copies point into it from now on. */
static void stay_loaded(const char *file)
{
    /* Looked up, because naming dlopen makes a fully static link print a warning. */
    void *(*const reopen)(const char *, int) = (void *(*)(const char *, int))dlsym(RTLD_DEFAULT, "dlopen");
    if (reopen)
        reopen(file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

const tt_copy_t *tt_owner(void)
{
    static const tt_copy_t *_Atomic known;
    const tt_copy_t *const owner = atomic_load_explicit(&known, memory_order_acquire);
    if (owner)
        return owner;
    search_t search = {0};
    dl_iterate_phdr(look_in, &search);
    atomic_store(&known, search.owner ? search.owner : &tt_this_copy);
    if (search.owner)
        return search.owner;
    atomic_store(&tt_this_copy.owns_run, true);
    if (search.our_file && *search.our_file)
        stay_loaded(search.our_file);
    return &tt_this_copy;
}
