/* Thread states and samples, as the ftrace events and perf samples from which Perfetto builds its own views of them.
 *
 * Nothing outside the job is recorded, so each switch is to or from the idle task.
 */
#include "cli/output/export/perfetto.h"

/* The fields of each message. */
enum { BUNDLE_CPU = 1, BUNDLE_EVENT };
enum { FTRACE_TIME = 1, FTRACE_PID, FTRACE_SWITCH = 4, FTRACE_WAKING = 20 };
enum { SWITCH_FROM_PID = 2, SWITCH_FROM_STATE = 4, SWITCH_TO_PID = 6, SWITCH_TO_PRIORITY };
enum { WAKING_PID = 2 };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_STACK, SAMPLE_CLOCK = 6 };
enum { INTERNED_FRAME = 6, INTERNED_STACK, INTERNED_MODULE = 19 };
enum { MODULE_ID = 1, MODULE_BUILD_ID, MODULE_PATH = 7 };
enum { FRAME_ID = 1, FRAME_FUNCTION, FRAME_MODULE, FRAME_ADDRESS };
enum { STACK_ID = 1, STACK_FRAME };

/* In Linux 4.4's numbers, which Perfetto assumes. It has no unknown state, and no program's thread is ever parked. */
enum { TASK_RUNNABLE = 0, TASK_SLEEPING = 1, TASK_DEAD = 16, TASK_PARKED = 512 };

/* Priorities are not recorded, and Perfetto would take none for real time. */
enum { DEFAULT_PRIORITY = 120 };

typedef struct {
    uint32_t cpu, pid; /* where it happens */
    uint64_t ts;
    uint32_t to, from_state;
} sched_event_t;

static void encode(proto_t *bundle, uint32_t field, sched_event_t event)
{
    proto_number(bundle, BUNDLE_CPU, event.cpu);
    const size_t outer = proto_open(bundle, BUNDLE_EVENT);
    proto_number(bundle, FTRACE_TIME, event.ts);
    proto_number(bundle, FTRACE_PID, event.pid);
    const size_t inner = proto_open(bundle, field);
    if (field == FTRACE_SWITCH) {
        proto_number(bundle, SWITCH_FROM_PID, event.pid);
        proto_number(bundle, SWITCH_FROM_STATE, event.from_state);
        proto_number(bundle, SWITCH_TO_PRIORITY, DEFAULT_PRIORITY);
    }
    proto_number(bundle, field == FTRACE_SWITCH ? SWITCH_TO_PID : WAKING_PID, event.to);
    proto_close(bundle, inner);
    proto_close(bundle, outer);
}

static void put_switch_out(perfetto_t *perfetto, const shown_thread_t *thread, uint32_t state)
{
    const stay_t *const last = &thread->last_stay;
    encode(&perfetto->content, FTRACE_SWITCH, (sched_event_t){last->cpu, thread->id, last->end, 0, state});
    packets_put(&perfetto->packets, PACKET_FTRACE, NO_TIME, &perfetto->content);
}

void perfetto_put_stay(void *writer, const shown_thread_t *thread)
{
    static const uint32_t states[] = {[OS_UNKNOWN] = TASK_PARKED,
                                      [OS_RUNNING] = TASK_RUNNABLE,
                                      [OS_RUNNABLE] = TASK_RUNNABLE,
                                      [OS_BLOCKED] = TASK_SLEEPING};
    perfetto_t *const perfetto = writer;
    const stay_t *const stay = &thread->stay;
    perfetto_thread(perfetto, thread);
    if (thread->last_stay.state == OS_RUNNING) {
        put_switch_out(perfetto, thread, states[stay->state]);
    } else if (stay->state == OS_RUNNABLE && thread->last_stay.state != OS_RUNNABLE) {
        if (stay->waker)
            perfetto_thread(perfetto, stay->waker);
        encode(&perfetto->content, FTRACE_WAKING,
               (sched_event_t){stay->cpu, stay->waker ? stay->waker->id : 0, stay->start, .to = thread->id});
        packets_put(&perfetto->packets, PACKET_FTRACE, NO_TIME, &perfetto->content);
    }
    if (stay->state == OS_RUNNING) {
        encode(&perfetto->content, FTRACE_SWITCH, (sched_event_t){stay->cpu, 0, stay->start, .to = thread->id});
        packets_hold(&perfetto->packets, PACKET_FTRACE, NO_TIME, &perfetto->content);
    }
}

void perfetto_end_stays(perfetto_t *perfetto, const shown_thread_t *thread)
{
    if (thread->last_stay.state == OS_RUNNING)
        put_switch_out(perfetto, thread, TASK_DEAD);
}

static uint32_t module_id(perfetto_t *perfetto, const char *name)
{
    const uint32_t path = packets_text(&perfetto->packets, TEXT_MODULE, name);
    uint32_t *const id = map_get(&perfetto->modules, path, 0);
    if (*id)
        return *id;
    proto_t *const content = &perfetto->content;
    const size_t module = proto_open(content, INTERNED_MODULE);
    proto_number(content, MODULE_ID, *id = (uint32_t)perfetto->modules.count);
    proto_number(content, MODULE_BUILD_ID, packets_text(&perfetto->packets, TEXT_BUILD_ID, ""));
    proto_number(content, MODULE_PATH, path);
    proto_close(content, module);
    packets_put(&perfetto->packets, PACKET_INTERNED, NO_TIME, content);
    return *id;
}

/* A frame is a function. Perfetto tells frames apart by address, so its id stands in for that. */
static uint32_t frame_id(perfetto_t *perfetto, const char *function, const char *module_name)
{
    const uint32_t name = packets_text(&perfetto->packets, TEXT_FUNCTION, function);
    const uint32_t module = module_id(perfetto, module_name ? module_name : "[unknown]");
    uint32_t *const id = map_get(&perfetto->frames, name, module);
    if (*id)
        return *id;
    proto_t *const content = &perfetto->content;
    const size_t frame = proto_open(content, INTERNED_FRAME);
    proto_number(content, FRAME_ID, *id = (uint32_t)perfetto->frames.count);
    proto_number(content, FRAME_FUNCTION, name);
    proto_number(content, FRAME_MODULE, module);
    proto_number(content, FRAME_ADDRESS, *id);
    proto_close(content, frame);
    packets_put(&perfetto->packets, PACKET_INTERNED, NO_TIME, content);
    return *id;
}

/* A stack's id is its label. */
static void put_stack(perfetto_t *perfetto, const stack_sample_t *sample)
{
    VECTOR(uint32_t) ids = {0};
    frames_t frames = frames_of(sample->labels, sample->label);
    for (const site_t *frame; (frame = frames_next(&frames));)
        VECTOR_PUSH(&ids, frame_id(perfetto, frame->function, frame->module));
    if (frames.is_cut || !ids.count)
        VECTOR_PUSH(&ids, frame_id(perfetto, frames.is_cut ? "[cut]" : "[unknown]", NULL));
    proto_t *const content = &perfetto->content;
    const size_t stack = proto_open(content, INTERNED_STACK);
    proto_number(content, STACK_ID, sample->label);
    while (ids.count)
        proto_number(content, STACK_FRAME, ids.items[--ids.count]);
    proto_close(content, stack);
    packets_put(&perfetto->packets, PACKET_INTERNED, NO_TIME, content);
    VECTOR_FREE(&ids);
}

void perfetto_put_sample(void *writer, const shown_thread_t *thread, const stack_sample_t *sample)
{
    perfetto_t *const perfetto = writer;
    bool *const has_stack = VECTOR_AT(&perfetto->has_stacks, sample->label);
    if (!*has_stack)
        put_stack(perfetto, sample);
    *has_stack = true;
    perfetto_thread(perfetto, thread);
    proto_t *const content = &perfetto->content;
    proto_number(content, SAMPLE_CPU, thread->stay.cpu);
    proto_number(content, SAMPLE_PID, thread->process->id);
    proto_number(content, SAMPLE_TID, thread->id);
    proto_number(content, SAMPLE_STACK, sample->label);
    proto_number(content, SAMPLE_CLOCK, *VECTOR_AT(&perfetto->sampled_ns, thread->stay.cpu) += sample->ns);
    packets_put(&perfetto->packets, PACKET_SAMPLE, sample->ts, content);
}
