#include "runtime/adapters/common/vp.h"

PER_THREAD struct adapter_thread tt_adapter_thread_;
const char tt_wants_cpu_time_ = 1;

tt_name_t request_name(struct request *request)
{
    tt_name_t name = atomic_load_explicit(&request->name, memory_order_acquire);
    if (!name)
        atomic_store_explicit(&request->name, name = tt_name(request->text), memory_order_release);
    return name;
}

static bool is_open(const struct vp *vp)
{
    return !atomic_load_explicit(&vp->closed, memory_order_relaxed);
}

void vp_create(struct vp *vp, uint64_t creator, const void *site)
{
    vp->id = tt_vp_new();
    vp->unit = 0;
    atomic_store_explicit(&vp->closed, false, memory_order_relaxed);
    tt_event(TT_VP_CREATE, vp->id, TT_NO_UNIT, 0, site, creator);
}

void vp_resume(struct vp *vp)
{
    if (!is_open(vp))
        return;
    tt_event(TT_WORK_START, vp->id, vp->unit, 0, NULL, 0);
    atomic_store_explicit(&vp->in_unit, true, memory_order_release);
    tt_adapter_thread_.running = vp;
}

/* Only a thread's own VP can be cut short by another thread, so the others need no locked instruction. */
static bool leave_unit(struct vp *vp)
{
    if (vp == tt_adapter_thread_.own)
        return atomic_exchange(&vp->in_unit, false);
    atomic_store_explicit(&vp->in_unit, false, memory_order_relaxed);
    return true;
}

void vp_suspend(struct request *request, const void *site)
{
    struct vp *vp = tt_adapter_thread_.running;
    if (!vp)
        return;
    tt_adapter_thread_.running = NULL;
    if (!leave_unit(vp) || !is_open(vp))
        return;
    tt_event(TT_WORK_END, vp->id, vp->unit, request_name(request), site, 0);
    vp->unit++;
}

void vp_block(const struct vp *vp, const void *object)
{
    if (is_open(vp))
        tt_event(TT_BLOCK, vp->id, vp->unit ? vp->unit - 1 : TT_NO_UNIT, 0, tt_adapter_data_site_(object),
                 (uintptr_t)object);
}

void vp_unblock(const struct vp *vp, uint64_t waker)
{
    if (is_open(vp))
        tt_event(TT_UNBLOCK, vp->id, vp->unit, 0, NULL, waker == vp->id ? 0 : waker);
}

void vp_depend(const struct vp *vp, uint64_t other)
{
    if (is_open(vp))
        tt_event(TT_DEPEND, vp->id, vp->unit, 0, NULL, other);
}

void vp_exit(const struct vp *vp)
{
    tt_event(TT_VP_EXIT, vp->id, TT_NO_UNIT, 0, NULL, 0);
}

void vp_close(struct vp *vp)
{
    if (!atomic_exchange(&vp->closed, true))
        vp_exit(vp);
}

void vp_cut_short(struct vp *vp, uint32_t tid, clockid_t cpu_clock)
{
    const bool was_in_unit = atomic_exchange(&vp->in_unit, false);
    if (atomic_exchange(&vp->closed, true))
        return;
    if (was_in_unit)
        tt_adapter_end_unit_(tid, vp->id, vp->unit, request_name(REQUEST("process.exit")), host_clock_ns(cpu_clock));
    vp_exit(vp);
}
