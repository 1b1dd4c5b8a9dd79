/* The entry point of the OpenMP tools interface. */
#include "runtime/adapters/common/thread.h"
#include "runtime/adapters/openmp/callbacks.h"
#include "runtime/adapters/openmp/libgomp.h"

#include <link.h>
#include <stdio.h>

static const char *runtime_version;
static _Atomic bool is_exiting;

static struct code {
    uintptr_t start, size;
} runtime_code, our_code;

void adapter_run_begins(void)
{
    char text[256];
    snprintf(text, sizeof text, "%s%s", runtime_version,
             libgomp_is_replaced() ? " (built by gcc; running on libomp in place of libgomp)" : "");
    tt_annotate("adapter.openmp", text);
}

void adapter_thread_ends(void) {}

static bool holds(struct code code, uintptr_t address)
{
    return address - code.start < code.size;
}

bool is_our_code(const void *address)
{
    return holds(our_code, (uintptr_t)address);
}

bool is_runtime_code(const void *address)
{
    return holds(runtime_code, (uintptr_t)address);
}

const void *site_or_enclosing(const void *address, const struct task *task)
{
    return address && !is_our_code(address) && !is_runtime_code(address) ? address : task->site;
}

/* Widens the code's `start` to the segment around it. */
static int find_code(struct dl_phdr_info *module, size_t size, void *wanted)
{
    (void)size;
    struct code *const code = wanted;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const struct code segment = {module->dlpi_addr + module->dlpi_phdr[i].p_vaddr, module->dlpi_phdr[i].p_memsz};
        if (module->dlpi_phdr[i].p_type == PT_LOAD && holds(segment, code->start)) {
            *code = segment;
            return 1;
        }
    }
    return 0;
}

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *tool)
{
    (void)device, (void)tool;
    libgomp_take_back_settings();
    runtime_code.start = (uintptr_t)look_up;
    our_code.start = (uintptr_t)initialize;
    dl_iterate_phdr(find_code, &runtime_code);
    dl_iterate_phdr(find_code, &our_code);
    const ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");
#define REGISTER(event, type) set(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##type##_t){on_##event})
    REGISTER(thread_begin, thread_begin);
    REGISTER(thread_end, thread_end);
    REGISTER(parallel_begin, parallel_begin);
    REGISTER(parallel_end, parallel_end);
    REGISTER(implicit_task, implicit_task);
    REGISTER(work, work);
    REGISTER(task_create, task_create);
    REGISTER(dependences, dependences);
    REGISTER(task_schedule, task_schedule);
    REGISTER(sync_region, sync_region);
    REGISTER(sync_region_wait, sync_region);
    REGISTER(mutex_acquire, mutex_acquire);
    REGISTER(mutex_acquired, mutex);
    REGISTER(mutex_released, mutex);
    REGISTER(nest_lock, nest_lock);
#undef REGISTER
    return 1;
}

/* A preloaded library's destructors run before the runtime's. */
__attribute__((destructor)) static void note_exit(void)
{
    is_exiting = true;
}

/* The runtime does not start its tool again. */
static void finalize(ompt_data_t *tool)
{
    (void)tool;
    if (!is_exiting)
        tt_annotate("adapter.stopped", "OpenMP events stopped when the program shut its OpenMP runtime down, as "
                                       "omp_pause_resource_all(omp_pause_hard) does; any later regions are missing");
}

EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version;
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
    runtime_version = runtime;
    libgomp_prepare_runtime();
    return &tool;
}
