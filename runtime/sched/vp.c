#include "runtime/sched/vp.h"

#include "runtime/sched/pool.h"
#include "runtime/sched/ready.h"

#include <string.h>

static int just_end(const tt_request_t *request)
{
    (void)request;
    return 0;
}

static tt_request_type_t plain_exit = {.name = "vp.exit", .handler = just_end};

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

tt_vp_t *tt_vp_make(core_t *core, const tt_language_t *language, void *(*function)(void *), void *arg,
                    size_t stack_size)
{
    const tt_assigner_t *const assigner = language && language->assigner ? language->assigner : tt_runtime.assigner;
    if (UNLIKELY(stack_size > (size_t)1 << MAX_STACK_LOG || (assigner && !tt_assigners_add(assigner))))
        return NULL;
    tt_vp_t *const vp = pool_take(core, stack_class_for(stack_size ? stack_size : tt_runtime.stack_size));
    if (UNLIKELY(!vp))
        return NULL;
    vp->id = tt_vp_new();
    vp->unit = 0;
    vp->assigner = assigner;
    vp->language = language;
    vp->function = function;
    vp->arg = arg;
    vp->exit_object = NULL;
    memset(vp->data, 0, sizeof vp->data);
    context_prepare(&vp->context, vp_main);
    return vp;
}

tt_vp_t *tt_vp_create(const tt_request_t *request, const tt_language_t *language, void *(*function)(void *), void *arg,
                      void *object, size_t stack_size)
{
    tt_vp_t *const creator = request->vp;
    tt_vp_t *const vp = tt_vp_make(creator->core, language, function, arg, stack_size);
    if (UNLIKELY(!vp))
        return NULL;
    vp->exit_object = object ? object : vp;
    RECORD(TT_VP_CREATE, vp->id, 0, request_name(creator->type), creator->site, creator->id);
    ready_later(creator->core, vp);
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
