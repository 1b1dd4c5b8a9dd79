/* The tables `events` and `spans`, in one pass. */
#include "analysis/model/model.h"
#include "base/alloc.h"
#include "base/message.h"
#include "cli/lake/tables.h"

#define SPAN_COLUMNS(X)                                                                                                \
    X(NAME, "name", STRING)                                                                                            \
    X(START, "start_ns", INT64)                                                                                        \
    X(DURATION, "duration_ns", INT64)                                                                                  \
    X(SELF, "self_ns", INT64)                                                                                          \
    X(BLOCKED, "blocked_ns", INT64)                                                                                    \
    X(IS_CLIPPED, "is_clipped", BOOLEAN)                                                                               \
    X(PARENT, "parent", STRING)                                                                                        \
    X(PLACE, "label", STRING)                                                                                          \
    X(TID, "tid", INT64)                                                                                               \
    X(VP, "vp", UINT64)                                                                                                \
    X(ARG, "arg", UINT64)                                                                                              \
    X(END_ARG, "end_arg", UINT64)

enum { SPAN_COLUMNS(TABLE_COLUMN) };

typedef struct {
    input_t *input;
    model_t *model;
    table_file_t events, spans;
    size_t counter_count;
    uint64_t recorded;
    contents_t *contents;
} pass_t;

static void take_span(void *context, const span_t *span)
{
    const pass_t *const pass = context;
    const table_file_t *const table = &pass->spans;
    const uint64_t ns = span->end - span->start;
    table_put_text(table, NAME, input_name(pass->input, span->name));
    table_put_count(table, START, true, span->start);
    table_put_count(table, DURATION, true, ns);
    table_put_count(table, SELF, true, elapsed(span->children_ns, ns));
    table_put_count(table, BLOCKED, span->blocked_ns != NOT_MEASURED, span->blocked_ns);
    parquet_put_int(table->writer, IS_CLIPPED, span->clipped);
    table_put_text(table, PARENT, span->parent ? input_name(pass->input, span->parent->name) : NULL);
    table_put_text(table, PLACE, span->site ? input_site(pass->input, span->site)->label : NULL);
    table_put_count(table, TID, span->tid, span->tid);
    if (span->vp)
        parquet_put_uint(table->writer, VP, span->vp);
    parquet_put_uint(table->writer, ARG, span->arg);
    if (!span->unfinished)
        parquet_put_uint(table->writer, END_ARG, span->end_arg);
    parquet_end_row(table->writer);
    pass->contents->spans++;
}

static void take_event(void *context, const event_t *event)
{
    pass_t *const pass = context;
    const table_file_t *const table = &pass->events;
    const uint64_t numbers[TT_COLUMN_COUNT] = {
        [TT_COLUMN_CORE] = event->core, [TT_COLUMN_SEQ] = event->seq,   [TT_COLUMN_TID] = event->tid,
        [TT_COLUMN_VP] = event->vp,     [TT_COLUMN_UNIT] = event->unit, [TT_COLUMN_ARG] = event->arg};
    table_put_text(table, TT_COLUMN_TYPE, tt_types[event->type].text);
    parquet_put_uint(table->writer, TT_COLUMN_TS, event->ts);
    table_put_text(table, TT_COLUMN_NAME, input_name(pass->input, event->name));
    table_put_text(table, TT_COLUMN_SITE, event->site ? input_site(pass->input, event->site)->raw : NULL);
    for (size_t column = 0; column < TT_COLUMN_COUNT; column++)
        if (event->has & (HAS_CORE | HAS_SEQ | HAS_TID | HAS_VP | HAS_UNIT | HAS_ARG) & 1u << column)
            parquet_put_uint(table->writer, column, numbers[column]);
    for (size_t i = 0; i < pass->counter_count; i++)
        if (event->has & HAS_COUNTER(i))
            parquet_put_uint(table->writer, TT_COLUMN_COUNT + i, event->counters[i]);
    parquet_end_row(table->writer);
    pass->recorded += event->type != TT_LOST && event->has & HAS_SEQ;
    model_feed(pass->model, event);
}

static bool open_events(pass_t *pass, const draft_t *draft)
{
    parquet_field_t fields[TT_COLUMN_COUNT + INPUT_MAX_COUNTERS];
    for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
        fields[i] = (parquet_field_t){tt_columns[i].heading, parquet_type_of_sql(tt_columns[i].sql_type)};
    pass->counter_count = pass->input ? input_counter_count(pass->input) : 0;
    for (size_t i = 0; i < pass->counter_count; i++)
        fields[TT_COLUMN_COUNT + i] = (parquet_field_t){input_counter_name(pass->input, i), PARQUET_UINT64};
    return table_create(&pass->events, draft, "events.parquet", fields, TT_COLUMN_COUNT + pass->counter_count);
}

/* The reader skips the others, and the lake would lack them for good. */
static bool knew_each_type(const pass_t *pass)
{
    const run_t *const run = input_run(pass->input, 0);
    if (pass->recorded < run->events)
        message("%s has events of types that this ticktrail does not know. Use a newer one", run->name);
    return pass->recorded >= run->events;
}

static bool read_all(pass_t *pass)
{
    pass->model = model_new(pass->input, &(model_options_t){WINDOW_ALL, .context = pass, .on_span = take_span});
    const bool is_whole = relay_events(pass->input, take_event, pass) == INPUT_END && input_was_whole(pass->input) &&
                          knew_each_type(pass);
    if (is_whole)
        model_finish(pass->model);
    const model_totals_t *const totals = model_totals(pass->model);
    pass->contents->unpaired_spans = totals->unpaired_spans + totals->broken_spans;
    pass->contents->has_units = model_saw(totals, TT_WORK_START);
    model_free(pass->model);
    return is_whole;
}

bool write_events_and_spans(const draft_t *draft, input_t *input, contents_t *contents)
{
    static const parquet_field_t fields[] = {SPAN_COLUMNS(TABLE_FIELD)};
    pass_t pass = {input, .contents = contents};
    bool fine = open_events(&pass, draft) &&
                table_create(&pass.spans, draft, "spans.parquet", fields, COUNT_OF(fields)) &&
                (!input || read_all(&pass));
    fine &= table_finish(&pass.events);
    fine &= table_finish(&pass.spans);
    return fine;
}
