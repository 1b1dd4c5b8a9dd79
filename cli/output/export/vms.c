/* The two formats of VMS (Proto-Runtime), which write 0 for what was not measured. */
#include "base/alloc.h"
#include "base/message.h"
#include "cli/output/export/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef enum { CYCLES, INSTRUCTIONS, CORE, STEPS, SITE, KINDS } kind_t;

typedef struct {
    export_t export;
    int counters[INSTRUCTIONS + 1];
    size_t known_counters;
    uint64_t lines;
    bool zeroed[KINDS];
} vms_t;

static const char *const event_names[TT_TYPE_LIMIT] = {
    [TT_APP_RESPONDER_INVOCATION_START] = "AppResponderInvocation_start",
    [TT_APP_RESPONDER_START] = "AppResponder_start",
    [TT_APP_RESPONDER_END] = "AppResponder_end",
    [TT_ASSIGNER_INVOCATION_START] = "AssignerInvocation_start",
    [TT_NEXT_ASSIGNER_START] = "NextAssigner_start",
    [TT_ASSIGNER_START] = "Assigner_start",
    [TT_ASSIGNER_END] = "Assigner_end",
    [TT_WORK_START] = "Work_start",
    [TT_WORK_END] = "Work_end",
    [TT_HW_RESPONDER_INVOCATION_START] = "HwResponderInvocation_start",
    [TT_TIMESTAMP_START] = "Timestamp_start",
    [TT_TIMESTAMP_END] = "Timestamp_end",
};

static void *start(const export_t *export, model_options_t *options)
{
    (void)options;
    vms_t *const vms = xcalloc(1, sizeof *vms);
    *vms = (vms_t){*export, .counters = {-1, -1}};
    return vms;
}

static void start_line(vms_t *vms)
{
    const input_t *const input = vms->export.input;
    vms->lines++;
    if (vms->known_counters == input_counter_count(input))
        return;
    vms->known_counters = input_counter_count(input);
    vms->counters[CYCLES] = input_counter(input, "cycles");
    if (vms->counters[CYCLES] < 0)
        vms->counters[CYCLES] = input_counter(input, "cpu-cycles");
    vms->counters[INSTRUCTIONS] = input_counter(input, "instructions");
}

static uint64_t or_zero(vms_t *vms, kind_t kind, bool measured, uint64_t value)
{
    vms->zeroed[kind] |= !measured;
    return measured ? value : 0;
}

static uint64_t counter(vms_t *vms, kind_t kind, uint32_t has, const uint64_t *counters)
{
    const int index = vms->counters[kind];
    const bool measured = index >= 0 && has & HAS_COUNTER(index);
    return or_zero(vms, kind, measured, measured ? counters[index] : 0);
}

static void write_event(void *state, const event_t *event)
{
    vms_t *const vms = state;
    if (!event_names[event->type])
        return;
    start_line(vms);
    fprintf(vms->export.out, "event, %s, %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 "\n",
            event_names[event->type], event->vp, event->unit, counter(vms, CYCLES, event->has, event->counters),
            counter(vms, INSTRUCTIONS, event->has, event->counters),
            or_zero(vms, CORE, event->has & HAS_CORE, event->core));
}

/* Of the innermost frame, in its file's own terms, as addr2line takes it. */
static uint64_t address_of(vms_t *vms, uint32_t site)
{
    const char *const raw = input_site(vms->export.input, site)->raw;
    const char *const plus = memrchr(raw, '+', strcspn(raw, ";"));
    const char *const digits = plus ? plus + 1 : raw;
    const bool is_address = strncmp(digits, "0x", 2) == 0;
    return site ? or_zero(vms, SITE, is_address, strtoull(digits, NULL, 16)) : 0;
}

static void write_record(void *state, const unit_t *unit)
{
    static const point_name_t points[] = {POINT_PREVIOUS_HANDLER_END, POINT_ASSIGNER_START, POINT_ASSIGNER_END,
                                          POINT_WORK_START,           POINT_WORK_END,       POINT_REQUEST_READ};
    vms_t *const vms = state;
    FILE *const out = vms->export.out;
    start_line(vms);
    fprintf(out, "%" PRIu64 ",0x%" PRIx64, unit->vp, address_of(vms, unit->previous_site));
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        const point_t *const point = &unit->points[points[i]];
        if (point->has & POINT_RECORDED)
            fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64, or_zero(vms, CORE, point->has & HAS_CORE, point->core),
                    counter(vms, CYCLES, point->has, point->counters),
                    counter(vms, INSTRUCTIONS, point->has, point->counters));
        else
            fputs(",0,0,0", out);
        /* No request comes before a VP's first unit. */
        vms->zeroed[STEPS] |= !(point->has & POINT_RECORDED) && (i > 0 || unit->number > 0);
    }
    fprintf(out, ",%" PRIu64 ",%" PRIu64 "\n", unit->blocked_at == NOT_MEASURED ? 0 : unit->blocked_at,
            unit->unblocked_at == NOT_MEASURED ? 0 : unit->unblocked_at);
}

static void *start_records(const export_t *export, model_options_t *options)
{
    options->on_unit = write_record;
    return start(export, options);
}

static void warn(const vms_t *vms)
{
    static const char *const what[KINDS] = {"cycles", "instructions", "cores", "scheduler steps", "return addresses"};
    for (size_t kind = 0; kind < KINDS; kind++)
        if (vms->zeroed[kind])
            message("warning: %s that were not measured are written as 0, since this format cannot leave them out",
                    what[kind]);
    if (input_run_count(vms->export.input) > 1)
        message("warning: this format cannot tell runs apart, and their VPs share numbers. Export them one by one");
    if (vms->lines == 0)
        message("the export is empty: this format holds only units and scheduler events, and there are none");
}

static void finish(void *state, bool complete)
{
    if (complete)
        warn(state);
    free(state);
}

const format_t vms_events_format = {"vms-events", "Events", "dat", start, .on_event = write_event, .finish = finish};
const format_t vms_records_format = {"vms-records", "Counters", "dat", start_records, .finish = finish};
