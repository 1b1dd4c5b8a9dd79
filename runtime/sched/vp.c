#include "runtime/sched/vp.h"

#include "runtime/sched/pool.h"
#include "runtime/sched/ready.h"

#include <string.h>

static tt_request_type_t plain_exit = {.name = "vp.exit"};

ALWAYS_INLINE void end(tt_vp_t *vp, void *result, const void *site)
{
    tt_request_type_t *const type = vp->language && vp->language->exit ? vp->language->exit : &plain_exit;
    vp_set_request(vp, type, vp->exit_object, NULL, result, site);
    vp->state = VP_ENDING;
    vp_end_unit(vp, true);
}

static void vp_main(void)
{
    tt_vp_t *const vp = tt_current;
    vp_begin_unit(vp);
    void *const result = vp->function(vp->arg);
    end(vp, result, (const void *)vp->function);
}

void tt_vp_exit(void *result, const void *site)
{
    tt_vp_t *const vp = tt_current;
    if (vp)
        end(vp, result, site);
}

static __attribute__((noinline)) tt_vp_t *take_unusual(core_t *core, const tt_assigner_t *assigner, size_t stack_size)
{
    if (stack_size > (size_t)1 << MAX_STACK_LOG || (assigner && !tt_assigners_add(assigner)))
        return NULL;
    const unsigned stack_class = stack_size ? stack_class_for(stack_size) : tt_runtime.stack_class;
    return core->free[stack_class].top || tt_pool_refill(core, stack_class) ? free_list_pop(&core->free[stack_class])
                                                                            : NULL;
}

ALWAYS_INLINE tt_vp_t *make(core_t *core, const tt_language_t *language, void *(*function)(void *), void *arg,
                            void *object, size_t stack_size, uint32_t float_mode)
{
    const tt_assigner_t *const assigner = language && language->assigner ? language->assigner : tt_runtime.assigner;
    free_list_t *const usual = &core->free[tt_runtime.stack_class];
    tt_vp_t *const vp = LIKELY(!assigner && !stack_size && usual->top) ? free_list_pop(usual)
                                                                       : take_unusual(core, assigner, stack_size);
    if (UNLIKELY(!vp))
        return NULL;
    vp->unit = 0;
    vp->float_mode = float_mode;
    vp->exceptions = (exceptions_t){0};
    vp->assigner = assigner;
    vp->language = language;
    vp->function = function;
    vp->arg = arg;
    vp->exit_object = object ? object : vp;
    memset(vp->data, 0, sizeof vp->data);
    context_prepare(&vp->context, vp_main);
    ready_later(core, vp);
    vp->id = tt_vp_new();
    return vp;
}

tt_vp_t *tt_vp_make_first(core_t *core, void *(*function)(void *), void *arg, size_t stack_size)
{
    return make(core, NULL, function, arg, NULL, stack_size, arch_float_mode());
}

tt_vp_t *tt_vp_create(const tt_request_t *request, const tt_language_t *language, void *(*function)(void *), void *arg,
                      void *object, size_t stack_size)
{
    const tt_vp_t *const creator = request->vp;
    const uint32_t float_mode = creator == tt_current ? arch_float_mode() : creator->float_mode;
    tt_vp_t *const vp = make(creator->core, language, function, arg, object, stack_size, float_mode);
    if (LIKELY(vp))
        RECORD(TT_VP_CREATE, vp->id, 0, request_name(creator->type), creator->site, creator->id);
    return vp;
}

void tt_vp_keep(const tt_request_t *request)
{
    if (request->vp->state == VP_ENDING)
        request->vp->state = VP_KEPT;
}

void tt_vp_release(const tt_request_t *request, tt_vp_t *vp)
{
    if (vp->state == VP_KEPT)
        pool_give(request->vp->core, vp);
}

tt_vp_t *tt_vp_self(void)
{
    return tt_current;
}

uint64_t tt_vp_id(const tt_vp_t *vp)
{
    return vp->id;
}

void *tt_vp_arg(const tt_vp_t *vp)
{
    return vp->arg;
}

const tt_language_t *tt_vp_language(const tt_vp_t *vp)
{
    return vp->language;
}

void *tt_vp_data(tt_vp_t *vp)
{
    return vp->data;
}

void tt_queue_push(tt_queue_t *queue, tt_vp_t *vp)
{
    queue_push(queue, vp);
}

tt_vp_t *tt_queue_pop(tt_queue_t *queue)
{
    return queue_pop(queue);
}
