/* Prints what the reader makes of its arguments, one JSON object an event, with sites resolved. */
#include "base/format.h"
#include "base/map.h"
#include "cli/arguments.h"
#include "cli/commands.h"

#include <inttypes.h>

static void print_text(const char *key, const char *text)
{
    if (text && *text) {
        printf(",\"%s\":", key);
        print_json_text(stdout, text);
    }
}

static void print_number(const event_t *event, uint32_t bit, const char *key, uint64_t value)
{
    if (event->has & bit) {
        putchar(',');
        print_json_text(stdout, key);
        printf(":%" PRIu64, value);
    }
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

/* `identity` numbers the pointers to functions' names. */
static void print_frames(const site_t *innermost)
{
    static map_t identities = {.value_size = sizeof(size_t)};
    printf(",\"frames\":[");
    for (const site_t *frame = innermost; frame; frame = frame->caller) {
        size_t *const identity = map_get(&identities, (uintptr_t)frame->function, 0);
        *identity = *identity ? *identity : identities.count;
        printf("{\"identity\":%zu,\"line\":%u,\"is_own\":%s,\"is_inlined\":%s", *identity, frame->line,
               truth(frame->is_own), truth(frame->is_inlined));
        print_text("label", frame->label);
        print_text("function", frame->function);
        print_text("module", frame->module);
        printf(frame->caller ? "}," : "}]");
    }
}

static void print_event(input_t *input, const event_t *event)
{
    printf("{\"type\":\"%s\",\"ts\":%" PRIu64, tt_types[event->type].text, event->ts);
    print_number(event, HAS_CORE, "core", event->core);
    print_number(event, HAS_SEQ, "seq", event->seq);
    print_number(event, HAS_TID, "tid", event->tid);
    print_number(event, HAS_VP, "vp", event->vp);
    print_number(event, HAS_UNIT, "unit", event->unit);
    print_number(event, HAS_ARG, "arg", event->arg);
    for (size_t i = 0; i < input_counter_count(input); i++)
        print_number(event, HAS_COUNTER(i), input_counter_name(input, i), event->counters[i]);
    print_text("name", input_name(input, event->name));
    const site_t *const site = input_site(input, event->site);
    print_text("site", site->raw);
    printf(",\"reader\":{\"run_index\":%u,\"rank\":%d,\"site_id\":%u,\"line\":%u", event->run->index, event->run->rank,
           event->site, site->line);
    print_text("run", event->run->name);
    print_text("label", site->label);
    print_text("function", site->function);
    print_text("file", site->file);
    print_text("caller", site->caller ? site->caller->label : NULL);
    print_text("variable", input_data_name(input, event->site));
    printf(",\"is_kernel\":%s,\"is_companion\":%s", truth(event->run->is_kernel), truth(event->run->is_companion));
    if (event->type == TT_SAMPLE || event->type == TT_FRAME)
        print_frames(input_frames(input, event->site, event->type == TT_FRAME));
    puts("}}");
}

int main(int argc, char **argv)
{
    input_t *input;
    const int opened = input_open_arguments("read_events", argc, argv, &input);
    if (opened != CLI_OK)
        return opened;
    input_set_idle(input, 1000);
    const event_t *event;
    input_status_t status;
    while ((status = input_next(input, &event)) == INPUT_EVENT || status == INPUT_IDLE) {
        if (status == INPUT_EVENT)
            print_event(input, event);
        else
            fflush(stdout);
    }
    input_close(input);
    return status == INPUT_END ? CLI_OK : CLI_FAILED;
}
