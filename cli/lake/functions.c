/* The table `functions`: the report's own figures, in all and on the critical path. */
#include "analysis/read/text.h"
#include "analysis/summary/summary.h"
#include "base/alloc.h"
#include "cli/lake/tables.h"

#define FUNCTION_COLUMNS(X)                                                                                            \
    X(SOURCE, "source", STRING)                                                                                        \
    X(PROGRAM, "program", STRING)                                                                                      \
    X(FUNCTION, "function", STRING)                                                                                    \
    X(MODULE, "module", STRING)                                                                                        \
    X(SOURCE_FILE, "file", STRING)                                                                                     \
    X(SELF, "self_ns", INT64)                                                                                          \
    X(TOTAL, "total_ns", INT64)                                                                                        \
    X(PATH_SELF, "path_self_ns", INT64)                                                                                \
    X(PATH_TOTAL, "path_total_ns", INT64)

enum { FUNCTION_COLUMNS(TABLE_COLUMN) };

/* Of the units that end in one function. */
typedef struct {
    const site_t *site; /* or NULL */
    uint64_t work_ns, path_ns;
} unit_sums_t;

static void put_place(const table_file_t *table, const site_t *site)
{
    table_put_text(table, MODULE, site ? site->module : NULL);
    table_put_text(table, SOURCE_FILE, site ? site->file : NULL);
}

static void add_samples(const table_file_t *table, const summary_t *summary)
{
    const code_rows_t *const rows = &summary->profile.functions[IN_ALL];
    for (size_t i = 0; i < rows->count; i++) {
        const code_row_t *const row = rows->items[i];
        table_put_text(table, SOURCE, summary->profile.is_weighted ? "weighted" : "samples");
        table_put_text(table, PROGRAM, row->program);
        table_put_text(table, FUNCTION, row->frame->function);
        put_place(table, row->frame);
        table_put_count(table, SELF, true, row->self_ns[IN_ALL]);
        table_put_count(table, TOTAL, true, row->total_ns[IN_ALL]);
        table_put_count(table, PATH_SELF, summary->path, row->self_ns[ON_PATH]);
        table_put_count(table, PATH_TOTAL, summary->path, row->total_ns[ON_PATH]);
        parquet_end_row(table->writer);
    }
}

static void add_units(const table_file_t *table, const summary_t *summary)
{
    intern_t names = {0};
    VECTOR(unit_sums_t) sums = {0};
    for (size_t i = 0; i < summary->sites.count; i++) {
        const entry_t *const entry = &summary->sites.items[i];
        const char *const name = entry->site && entry->site->function ? entry->site->function : entry->label;
        const uint32_t number = intern(&names, name, strlen(name));
        unit_sums_t *const sum = VECTOR_AT(&sums, number);
        *sum = (unit_sums_t){sum->site ? sum->site : entry->site, sum->work_ns + entry->sums.total_ns,
                             sum->path_ns + entry->path_work_ns};
    }
    const run_t *const run = input_run(summary->tally->input, 0);
    char *const program = text_printable(text_of(run_text(run, "program", "")));
    for (uint32_t number = 1; number < sums.count; number++) {
        const unit_sums_t *const sum = &sums.items[number];
        if (!sum->work_ns && !sum->path_ns)
            continue;
        table_put_text(table, SOURCE, "units");
        table_put_text(table, PROGRAM, program);
        table_put_text(table, FUNCTION, intern_text(&names, number));
        put_place(table, sum->site);
        table_put_count(table, SELF, true, sum->work_ns);
        /* A rank's critical path runs through the other ranks. */
        table_put_count(table, PATH_SELF, summary->path && run->rank < 0, sum->path_ns);
        parquet_end_row(table->writer);
    }
    free(program);
    VECTOR_FREE(&sums);
    intern_free(&names);
}

static bool add_rows(const table_file_t *table, input_t *input)
{
    tally_t *const tally = tally_new(input, &(tally_options_t){.model.window = WINDOW_ALL});
    const bool is_whole = tally_read(tally, NULL, NULL) && input_was_whole(input);
    if (is_whole) {
        summary_t *const summary = summary_new(tally);
        (input_run_count(input) > 1 || input_run(input, 0)->is_kernel ? add_samples : add_units)(table, summary);
        summary_free(summary);
    }
    tally_free(tally);
    return is_whole;
}

bool write_functions(const draft_t *draft, input_t *input)
{
    static const parquet_field_t fields[] = {FUNCTION_COLUMNS(TABLE_FIELD)};
    table_file_t table;
    const bool fine = table_create(&table, draft, "functions.parquet", fields, COUNT_OF(fields)) &&
                      (!input || add_rows(&table, input));
    return table_finish(&table) && fine;
}
