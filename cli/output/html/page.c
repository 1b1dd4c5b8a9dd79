#include "cli/output/html/page.h"

#include "analysis/variance/variance.h"
#include "base/alloc.h"
#include "cli/output/html/timeline.h"
#include "cli/output/json/report.h"

#include <math.h>
#include <string.h>

/* With the timeline's own limits, these bound the page's size. */
enum { MOST_ROWS = 1000, MOST_LABELS = 8192, LONGEST_LABEL = 160 };

static const unsigned char markup[] = {
#include "page.html.inc"
    0};
static const unsigned char style[] = {
#include "page.css.inc"
    0};
static const unsigned char script[] = {
#include "page.js.inc"
#include "tables.js.inc"
#include "timeline.js.inc"
    0};

struct html {
    input_t *input;
    window_t window;
    timeline_t *timeline; /* from the first event on */
    uint64_t origin;
    variance_t *variance;
    const labels_t *labels;
    lane_t lanes[TIMELINE_LANES];
};

static void on_phase(void *context, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site)
{
    html_t *const html = context;
    if (lane->index >= TIMELINE_LANES)
        return;
    html->lanes[lane->index] = *lane;
    if (phase != PHASE_UNKNOWN)
        timeline_add(html->timeline, lane->index, TRACK_PHASES, (stretch_t){start, end, 1, site, phase});
}

/* Only the innermost spans are drawn, and of those the ones that stayed on their thread. */
static void on_span(void *context, const span_t *span)
{
    html_t *const html = context;
    if (span->children_ns || span->tid != span->lane->tid)
        return;
    const uint32_t category = role_is_mpi(span->role) ? CATEGORY_MPI : CATEGORY_SPAN;
    timeline_add(html->timeline, span->lane->index, TRACK_SPANS,
                 (stretch_t){span->start, span->end, 1, span->name, category});
}

static void on_link(void *context, const link_t *link)
{
    const html_t *const html = context;
    const uint32_t site = labels_get(html->labels, link->label)->site;
    const float density = link->unit_ns / (float)max_u64(1, link->end - link->start);
    if (link->unit_ns > 0)
        timeline_add(html->timeline, link->lane, TRACK_PATH,
                     (stretch_t){link->start, link->end, density, site, CATEGORY_PATH});
}

html_t *html_new(input_t *input, model_options_t *options)
{
    html_t *const html = xcalloc(1, sizeof *html);
    html->input = input;
    html->window = options->window;
    variance_options_t variance = VARIANCE_DEFAULTS;
    variance.window = options->window;
    html->variance = variance_new(input, &variance);
    options->context = html;
    options->on_phase = on_phase;
    options->on_span = on_span;
    return html;
}

void html_free(html_t *html)
{
    if (html->timeline)
        timeline_free(html->timeline);
    variance_free(html->variance);
    free(html);
}

void html_feed(void *context, const event_t *event)
{
    html_t *const html = context;
    if (!html->timeline) {
        html->origin = event->ts > html->window.from ? event->ts : html->window.from;
        html->timeline = timeline_new(html->origin);
    }
    variance_add(html->variance, event);
}

/* Writes numbers as text, five bits a character: '0' + bits, or '_' + bits when more follow. */
typedef struct {
    input_t *input;
    track_kind_t kind;
    VECTOR(char) text;
    uint64_t at;
    map_t numbers; /* (is a name, id) -> its place in `labels`, from 1 */
    cJSON *labels;
} encoder_t;

static void encode(encoder_t *encoder, uint64_t number)
{
    for (; number >= 32; number >>= 5)
        VECTOR_PUSH(&encoder->text, (char)('_' + (number & 31)));
    VECTOR_PUSH(&encoder->text, (char)('0' + number));
}

static uint32_t label_number(encoder_t *encoder, uint32_t label)
{
    const bool is_name = encoder->kind == TRACK_SPANS;
    const uint32_t *const known = map_find(&encoder->numbers, is_name, label);
    if (known || !label || encoder->numbers.count == MOST_LABELS)
        return known ? *known : 0;
    char *const text =
        xstrndup(is_name ? input_name(encoder->input, label) : input_site(encoder->input, label)->label, LONGEST_LABEL);
    cJSON_AddItemToArray(encoder->labels, cJSON_CreateString(text));
    free(text);
    uint32_t *const number = map_get(&encoder->numbers, is_name, label);
    return *number = (uint32_t)encoder->numbers.count;
}

/* timeline.js reads these five numbers back in decodeTrack(). */
static void encode_stretch(void *context, const stretch_t *stretch)
{
    encoder_t *const encoder = context;
    const uint64_t missing = stretch->density >= 1 ? 0 : (uint64_t)lroundf(250 * (1 - stretch->density));
    if (missing == 250)
        return;
    encode(encoder,
           stretch->start >= encoder->at ? 2 * (stretch->start - encoder->at) : 2 * (encoder->at - stretch->start) - 1);
    encode(encoder, stretch->end - stretch->start);
    encode(encoder, stretch->category);
    encode(encoder, missing);
    encode(encoder, label_number(encoder, stretch->label));
    encoder->at = stretch->end;
}

static bool add_track(cJSON *lane, const html_t *html, encoder_t *encoder, uint32_t index, track_kind_t kind)
{
    static const char *const keys[TRACK_KIND_COUNT] = {"phases", "spans", "path"};
    encoder->kind = kind;
    encoder->text.count = encoder->at = 0;
    timeline_visit(html->timeline, index, kind, encode_stretch, encoder);
    VECTOR_PUSH(&encoder->text, '\0');
    xchecked(cJSON_AddStringToObject(lane, keys[kind], encoder->text.items));
    return encoder->text.count > 1;
}

static void add_lane(cJSON *lanes, const html_t *html, encoder_t *encoder, uint32_t index, const char *label)
{
    cJSON *const lane = json_add_item(lanes);
    cJSON_AddStringToObject(lane, "label", label);
    bool has_any = false;
    for (track_kind_t kind = 0; kind < TRACK_KIND_COUNT; kind++)
        has_any |= add_track(lane, html, encoder, index, kind);
    if (!has_any)
        cJSON_Delete(cJSON_DetachItemViaPointer(lanes, lane));
}

static void add_timeline(cJSON *root, html_t *html, const summary_t *summary)
{
    html->labels = model_labels(summary->tally->model);
    path_visit(summary->tally->path, on_link, html);
    cJSON *const timeline = cJSON_AddObjectToObject(root, "timeline");
    json_add_integer(timeline, "origin_ns", html->origin);
    json_add_integer(timeline, "step_ns", timeline_step(html->timeline));
    const uint32_t lane_count = summary->tally->lane_count;
    json_add_integer(timeline, "lanes_left_out", lane_count > TIMELINE_LANES ? lane_count - TIMELINE_LANES : 0);
    cJSON *const categories = cJSON_AddArrayToObject(timeline, "categories");
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        cJSON_AddItemToArray(categories, cJSON_CreateString(phase_names[phase].key));
    static const char *const others[CATEGORY_COUNT - PHASE_COUNT] = {"span", "mpi", "path"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cJSON_AddItemToArray(categories, cJSON_CreateString(others[i]));

    encoder_t encoder = {
        .input = html->input, .numbers = MAP_OF(uint32_t), .labels = cJSON_AddArrayToObject(timeline, "labels")};
    cJSON *const lanes = cJSON_AddArrayToObject(timeline, "lanes");
    for (size_t i = 0; i < summary->rows.count; i++) {
        const thread_row_t *const row = &summary->rows.items[i];
        if (row->lane.index < TIMELINE_LANES) {
            add_lane(lanes, html, &encoder, row->lane.index, row->label);
            html->lanes[row->lane.index].run = NULL;
        }
    }
    /* Threads that only record spans have no row beside a scheduler's. */
    for (uint32_t index = 0; index < TIMELINE_LANES; index++) {
        char *const label = xprintf("thread %u", html->lanes[index].tid);
        if (html->lanes[index].run)
            add_lane(lanes, html, &encoder, index, label);
        free(label);
    }
    VECTOR_FREE(&encoder.text);
    map_free(&encoder.numbers);
}

static void add_place(cJSON *item, const html_t *html, const run_t *run, uint32_t core)
{
    char *const label = place_label(html->input, run, "core", core);
    cJSON_AddStringToObject(item, "label", label);
    free(label);
}

static void add_variance(cJSON *root, html_t *html)
{
    variance_finish(html->variance);
    const variance_result_t *const result = variance_result(html->variance);
    cJSON *const variance = cJSON_AddObjectToObject(root, "variance");
    cJSON_AddStringToObject(variance, "workload", workload_names[result->workload]);
    cJSON_AddNumberToObject(variance, "coverage", result->coverage);
    json_add_integer(variance, "start_ns", result->heat_start_ns);
    json_add_integer(variance, "column_ns", result->heat_column_ns);
    cJSON *const rows = cJSON_AddArrayToObject(variance, "rows");
    for (size_t i = 0; i < result->row_count && i < TIMELINE_LANES; i++) {
        const heat_row_t *const row = result->rows[i];
        int percent[HEAT_COLUMNS];
        for (size_t column = 0; column < HEAT_COLUMNS; column++)
            percent[column] =
                row->spent_ns[column] > 0 ? (int)lroundf(100 * row->best_ns[column] / row->spent_ns[column]) : -1;
        cJSON *const item = json_add_item(rows);
        add_place(item, html, row->run, row->core);
        cJSON_AddItemToObject(item, "percent", cJSON_CreateIntArray(percent, HEAT_COLUMNS));
    }
    cJSON *const incidents = cJSON_AddArrayToObject(variance, "incidents");
    for (size_t i = 0; i < result->incident_count && i < MOST_ROWS; i++) {
        const incident_t *const incident = &result->incidents[i];
        cJSON *const item = json_add_item(incidents);
        add_place(item, html, incident->run, incident->core);
        json_add_integer(item, "start_ns", incident->start_ns);
        json_add_integer(item, "end_ns", incident->end_ns);
        json_add_integer(item, "lost_ns", incident->lost_ns);
        cJSON_AddNumberToObject(item, "performance", incident->performance);
        cJSON_AddStringToObject(item, "cause", cause_names[incident->cause]);
    }
}

/* A name must not be able to end the script element, or to open a comment in it. */
static void write_data(const char *json, FILE *out)
{
    for (const char *at = json; *at; at++) {
        if (at[0] == '<' && (at[1] == '/' || at[1] == '!'))
            fputs("\\u003c", out);
        else
            putc_unlocked(*at, out);
    }
}

void html_write(html_t *html, const summary_t *summary, FILE *out)
{
    if (!html->timeline)
        html->timeline = timeline_new(0);
    cJSON *const root = summary_json(summary, MOST_ROWS);
    cJSON_AddStringToObject(root, "title", summary->title);
    add_timeline(root, html, summary);
    add_variance(root, html);
    char *const json = xchecked(cJSON_PrintUnformatted(root));
    cJSON_Delete(root);
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", markup, style);
    write_data(json, out);
    fprintf(out, "</script>\n<script>\n%s</script>\n", script);
    free(json);
}
