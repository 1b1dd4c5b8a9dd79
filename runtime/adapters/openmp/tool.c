/* The entry point of the OpenMP tools interface. */
#include "runtime/adapters/common/thread.h"
#include "runtime/adapters/openmp/callbacks.h"
#include "runtime/adapters/openmp/libgomp.h"

#include <link.h>
#include <stdio.h>

static const char *runtime_version;
static uintptr_t runtime_start, runtime_end;

void adapter_run_begins(void)
{
    char text[256];
    snprintf(text, sizeof text, "%s%s", runtime_version,
             libgomp_is_loaded() ? " (built by gcc; running on libomp in place of libgomp)" : "");
    tt_annotate("adapter.openmp", text);
}

void adapter_thread_ends(void) {}

const void *site_or_enclosing(const void *address, const struct task *task)
{
    const bool is_in_runtime = (uintptr_t)address >= runtime_start && (uintptr_t)address < runtime_end;
    return address && !is_in_runtime ? address : task->site;
}

static int find_runtime_code(struct dl_phdr_info *module, size_t size, void *inside)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)inside - start < segment->p_memsz) {
            runtime_start = start;
            runtime_end = start + segment->p_memsz;
            return 1;
        }
    }
    return 0;
}

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *tool)
{
    (void)device, (void)tool;
    dl_iterate_phdr(find_runtime_code, (void *)look_up);
    const ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");
#define REGISTER(event, type) set(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##type##_t){on_##event})
    REGISTER(thread_begin, thread_begin);
    REGISTER(thread_end, thread_end);
    REGISTER(parallel_begin, parallel_begin);
    REGISTER(parallel_end, parallel_end);
    REGISTER(implicit_task, implicit_task);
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

static void finalize(ompt_data_t *tool)
{
    (void)tool;
}

EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version;
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
    runtime_version = runtime;
    libgomp_prepare_runtime();
    return &tool;
}
