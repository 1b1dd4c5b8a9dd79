#include "runtime/sched/deadlock.h"

#include "runtime/sched/pool.h"
#include "runtime/sched/queue.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define MOST_SHOWN 100

typedef struct {
    size_t count;
    const tt_vp_t *shown[MOST_SHOWN + 1]; /* the lowest ids, in order */
} stuck_t;

typedef struct {
    uintptr_t address; /* becomes an offset if a module is found */
    const char *module;
} place_t;

static bool is_stuck(const tt_vp_t *vp)
{
    return vp->state == VP_WAITING || vp->state == VP_ACTIVE;
}

static void collect(tt_vp_t *vp, void *state)
{
    stuck_t *const stuck = state;
    if (!is_stuck(vp))
        return;
    size_t i = stuck->count < MOST_SHOWN ? stuck->count : MOST_SHOWN;
    for (; i > 0 && stuck->shown[i - 1]->id > vp->id; i--)
        stuck->shown[i] = stuck->shown[i - 1];
    stuck->shown[i] = vp;
    stuck->count++;
}

static int find_module(struct dl_phdr_info *module, size_t size, void *state)
{
    (void)size;
    place_t *const place = state;
    const uintptr_t offset = place->address - module->dlpi_addr;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
            *place =
                (place_t){offset, *module->dlpi_name ? basename(module->dlpi_name) : program_invocation_short_name};
            return 1;
        }
    }
    return 0;
}

static void describe(const tt_vp_t *vp)
{
    fprintf(stderr, "  VP %" PRIu64, vp->id);
    if (vp->state == VP_ACTIVE) {
        fputs(" could run, but its assigner gives it to no core\n", stderr);
        return;
    }
    place_t place = {(uintptr_t)vp->site, NULL};
    dl_iterate_phdr(find_module, &place);
    fprintf(stderr, " waits in %s at %s%s0x%" PRIxPTR, vp->type->name, place.module ? place.module : "",
            place.module ? "+" : "", place.address);
    if (vp->request.object)
        fprintf(stderr, ", on %p", vp->request.object);
    fputc('\n', stderr);
}

bool tt_deadlock_report(void)
{
    stuck_t stuck = {0};
    tt_pool_visit(collect, &stuck);
    if (stuck.count == 0)
        return false;
    fprintf(stderr, "ticktrail: deadlock: %zu VP%s can never run again.\n", stuck.count, stuck.count > 1 ? "s" : "");
    for (size_t i = 0; i < stuck.count && i < MOST_SHOWN; i++)
        describe(stuck.shown[i]);
    if (stuck.count > MOST_SHOWN)
        fprintf(stderr, "  and %zu more\n", stuck.count - MOST_SHOWN);
    return true;
}

static void discard(tt_vp_t *vp, void *state)
{
    (void)state;
    if (vp->state == VP_WAITING && vp->wait_queue)
        queue_remove(vp->wait_queue, vp);
    if (is_stuck(vp))
        context_discard(&vp->context);
}

void tt_deadlock_discard(void)
{
    tt_pool_visit(discard, NULL);
}
