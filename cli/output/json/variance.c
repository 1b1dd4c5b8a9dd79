#include "cli/output/json/variance.h"
#include "base/format.h"

#include <inttypes.h>

static void print_site(input_t *input, const char *key, uint32_t id)
{
    if (id == 0)
        return;
    const site_t *const site = input_site(input, id);
    printf(",\"%s\":{\"site\":", key);
    print_json_text(stdout, site->raw);
    if (site->function) {
        fputs(",\"function\":", stdout);
        print_json_text(stdout, site->function);
    }
    if (site->file) {
        fputs(",\"file\":", stdout);
        print_json_text(stdout, site->file);
        printf(",\"line\":%" PRIu32, site->line);
    }
    putchar('}');
}

static void print_members(input_t *input, const incident_t *incident)
{
    fputs("\"run\":", stdout);
    print_json_text(stdout, incident->run->name);
    if (incident->run->rank >= 0)
        printf(",\"rank\":%" PRId32, incident->run->rank);
    printf(",\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64 ",\"core\":%" PRIu32
           ",\"performance\":%.4g,\"lost_ns\":%" PRIu64 ",\"cause\":\"%s\",\"kind\":\"%s\"",
           incident->start_ns, incident->end_ns, incident->core, incident->performance, incident->lost_ns,
           cause_names[incident->cause], piece_kind_names[incident->code.kind]);
    if (incident->code.name) {
        fputs(",\"name\":", stdout);
        print_json_text(stdout, input_name(input, incident->code.name));
    }
    print_site(input, "from", incident->code.from_site);
    print_site(input, "to", incident->code.to_site);
}

static void print_list(input_t *input, const char *key, const incident_t *incidents, size_t count)
{
    printf(",\n \"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ",\n  {" : "\n  {", stdout);
        print_members(input, &incidents[i]);
        putchar('}');
    }
    putchar(']');
}

void incident_print_json(input_t *input, const incident_t *incident, bool ended)
{
    putchar('{');
    print_members(input, incident);
    printf(",\"ended\":%s}\n", ended ? "true" : "false");
}

void variance_print_json(input_t *input, const variance_result_t *result)
{
    printf("{\"workload\":\"%s\",\"coverage\":%.4g,\"observed_ns\":%" PRIu64 ",\"covered_ns\":{",
           workload_names[result->workload], result->coverage, result->observed_ns);
    for (size_t workload = 0, shown = 0; workload < WORKLOAD_NONE; workload++)
        if (result->covered_ns[workload])
            printf("%s\"%s\":%" PRIu64, shown++ ? "," : "", workload_names[workload], result->covered_ns[workload]);
    putchar('}');
    if (result->workload != WORKLOAD_NONE)
        printf(",\"performance\":%.4g,\"tolerance\":%.4g", result->performance, result->tolerance);
    printf(",\"discarded\":%" PRIu64 ",\"omitted\":%" PRIu64, result->discarded, result->omitted);
    print_list(input, "incidents", result->incidents, result->incident_count);
    print_list(input, "cpu_time_shifts", result->shifts, result->shift_count);
    fputs(",\n \"notes\":[", stdout);
    for (size_t i = 0; i < input_note_count(input); i++) {
        fputs(i ? "," : "", stdout);
        print_json_text(stdout, input_note(input, i));
    }
    puts("]}");
}
