#include "analysis/read/skim.h"

#include "analysis/read/snapshot.h"
#include "analysis/read/survivors.h"
#include "base/alloc.h"

#include <fcntl.h>

/* Whole row groups are read for this many rows on each side, which covers what happened just outside. */
enum { MARGIN_ROWS = 32768 };

#define OWNER_FIELDS (1u << TT_COLUMN_TYPE | 1u << TT_COLUMN_TID | 1u << TT_COLUMN_VP)

typedef struct {
    size_t part, group;
    uint64_t rows, least_ts, most_ts;
} group_t;

typedef struct {
    tt_loose_end_t event;
    bool is_measured;
} sighting_t;

typedef struct {
    source_t *source;
    bool whole_spans;
    uint32_t counter_fields;
    catalog_t catalog; /* of its own, for notes that nobody is to see */
    table_t *table;
    size_t part; /* that `table` is */
    VECTOR(group_t) groups;
    survivors_t survivors;
    VECTOR(sighting_t) sightings;
    uint64_t events_left_out;
} skim_t;

/* The kernel's stacks, MPI's messages and OpenMP's teams are made out from all that came before. */
static bool can_be_skimmed(const source_t *source)
{
    bool is_parquet = source->parts.count > 0;
    for (size_t i = 0; i < source->parts.count; i++)
        is_parquet &= source->parts.items[i].format == TT_FORMAT_PARQUET;
    const run_t *const run = is_parquet ? &source->run->run : NULL;
    return run && run->info && !run->is_kernel && !source->run->clock && !snapshot_in(run->info) &&
           !run_text(run, "annotations.adapter.mpi", NULL) && !run_text(run, "annotations.adapter.openmp", NULL);
}

/* NULL if it lacks a column that is needed. */
static columns_t *open_part(skim_t *skim, size_t part)
{
    if (!skim->table || skim->part != part) {
        table_close(skim->table);
        char *const path = part_path(skim->source->path, skim->source->parts.items[part]);
        const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        skim->table = fd < 0 ? NULL : table_open(&skim->catalog, fd, path, 1);
        skim->part = part;
        free(path);
        if (skim->table && !skim->table->bytes.stream)
            skim->table->columns = columns_open(&skim->table->bytes, &skim->table->cursor);
    }
    columns_t *const columns = skim->table ? skim->table->columns : NULL;
    const uint32_t needed = OWNER_FIELDS | 1u << TT_COLUMN_TS | 1u << TT_COLUMN_ARG;
    return columns && (columns->fields & needed) == needed ? columns : NULL;
}

static bool list_groups(skim_t *skim, size_t part_count)
{
    for (size_t part = 0; part < part_count; part++) {
        const columns_t *const columns = open_part(skim, part);
        if (!columns)
            return false;
        skim->counter_fields |= columns->fields >> FIELD_COUNTER << FIELD_COUNTER & ~(1u << FIELD_RUN);
        for (size_t i = 0; i < columns->file.groups.count; i++) {
            const parquet_chunk_t *const ts = parquet_chunk(&columns->file, i, columns->of[TT_COLUMN_TS]->leaf);
            const uint64_t rows = columns->file.groups.items[i].rows;
            if (!ts->has_bounds || rows > UINT32_MAX)
                return false;
            VECTOR_PUSH(&skim->groups, (group_t){part, i, rows, ts->least, ts->most});
        }
    }
    return true;
}

/* All types, if its dictionary does not tell. Bit 0 stands for unknown ones. */
static uint64_t types_in(columns_t *columns)
{
    parquet_cursor_t *const cursor = &columns->of[TT_COLUMN_TYPE]->cursor;
    uint64_t types = cursor->leaf->physical == PHYSICAL_BYTES && parquet_cursor_list(cursor) ? 0 : UINT64_MAX;
    for (size_t i = 0; i < cursor->texts.count && types != UINT64_MAX; i++)
        types |= TYPE_BIT(columns_type(&cursor->texts.items[i]));
    return types;
}

static bool has_enough_of_all(const skim_t *skim, columns_t *columns, tt_column_t owners, uint64_t types)
{
    parquet_cursor_t *const cursor = &columns->of[owners]->cursor;
    const parquet_chunk_t *const chunk = parquet_chunk(&columns->file, columns->group, columns->of[owners]->leaf);
    if (chunk->nulls == columns->file.groups.items[columns->group].rows)
        return true;
    bool has_enough = parquet_cursor_list(cursor) && cursor->numbers.count;
    for (size_t i = 0; has_enough && i < cursor->numbers.count; i++)
        has_enough = survivors_have_enough(&skim->survivors, owners == TT_COLUMN_VP, cursor->numbers.items[i], types);
    return has_enough;
}

/* Notes the batch's events of the wanted types, and returns how many of all its rows count as events. */
static uint64_t sight_batch(skim_t *skim, columns_t *columns, uint64_t wanted)
{
    parquet_text_t *const texts = columns->of[TT_COLUMN_TYPE]->cursor.texts.items;
    const uint64_t *const entries = columns->of[TT_COLUMN_TYPE]->values, *const args =
                                                                             columns->of[TT_COLUMN_ARG]->values;
    const uint64_t *const tids = columns->of[TT_COLUMN_TID]->values, *const vps = columns->of[TT_COLUMN_VP]->values;
    const size_t rows = columns->batch_rows, first = columns->rows_read - rows;
    VECTOR_RESERVE(&skim->sightings, skim->sightings.count + rows);
    sighting_t *const start = skim->sightings.items, *end = start + skim->sightings.count;
    uint64_t events = 0;
    for (size_t i = 0; i < rows; i++) {
        const uint32_t type = columns->has[i] & 1u << TT_COLUMN_TYPE ? columns_type(&texts[entries[i]]) : 0;
        events += !type || tt_type_is(type, TT_TRAIT_RECORDED);
        if (!(wanted >> type & 1))
            continue;
        *end++ = (sighting_t){{(uint32_t)(first + i), type, tids[i], vps[i], TT_HOLD_EDGES >> type & 1 ? args[i] : 0},
                              columns->has[i] >= HAS_COUNTER(0)};
    }
    skim->sightings.count = (size_t)(end - start);
    return events;
}

/* False if the row group does not list them. */
static bool sight_loose_ends(skim_t *skim, const columns_t *columns, uint64_t rows)
{
    const uint32_t place = parquet_chunk(&columns->file, columns->group, columns->of[TT_COLUMN_TYPE]->leaf)->annotation;
    char *text = place ? (char *)columns->file.annotations.items + place - 1 : NULL;
    for (uint64_t next_row = 0; text && *text;) {
        uint64_t numbers[5];
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = strtoull(text, &text, 10);
        text =
            *text == ' ' && numbers[0] >= next_row && numbers[0] < rows && numbers[1] < TT_TYPE_LIMIT ? text + 1 : NULL;
        next_row = numbers[0] + 1;
        VECTOR_PUSH(&skim->sightings, (sighting_t){.event = {(uint32_t)numbers[0], (uint32_t)numbers[1], numbers[2],
                                                             numbers[3], numbers[4]}});
    }
    skim->sightings.count = text ? skim->sightings.count : 0;
    return text != NULL;
}

static int by_row(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void choose_sighted(skim_t *skim, row_choice_t *choice)
{
    const size_t count = skim->sightings.count;
    for (size_t i = 0; i < count; i++) {
        const sighting_t *const seen = &skim->sightings.items[skim->survivors.looks_back ? count - 1 - i : i];
        if (survivors_take(&skim->survivors, &seen->event, seen->is_measured)) {
            VECTOR_PUSH(&choice->rows, seen->event.row);
            skim->events_left_out -= tt_type_is(seen->event.type, TT_TRAIT_RECORDED);
        }
    }
    VECTOR_SORT(&choice->rows, by_row);
    skim->sightings.count = 0;
}

static row_choice_t *choice_of(const skim_t *skim, const group_t *group)
{
    return &skim->source->choices.items[group->part].items[group->group];
}

static bool skim_group(skim_t *skim, const group_t *group, row_choice_t *choice)
{
    columns_t *const columns = open_part(skim, group->part);
    if (!columns || group->group >= columns->file.groups.count ||
        columns->file.groups.items[group->group].rows != group->rows)
        return false;
    choice->is_sparse = true;
    columns_start_group(columns, group->group);
    const uint64_t types = types_in(columns), recorded = tt_types_with(TT_TRAIT_RECORDED);
    if (types != UINT64_MAX && types & (tt_types_with(TT_TRAIT_KERNEL) | tt_types_with(TT_TRAIT_MESSAGE)))
        return false;
    const bool has_enough = has_enough_of_all(skim, columns, TT_COLUMN_TID, types & recorded) &&
                            has_enough_of_all(skim, columns, TT_COLUMN_VP, types & recorded);
    const uint64_t wanted = types & (has_enough ? TT_FAR_REACHING : UINT64_MAX);
    if (has_enough && (!wanted || sight_loose_ends(skim, columns, group->rows))) {
        skim->events_left_out += group->rows;
        for (size_t i = 0; i < skim->sightings.count; i++)
            skim->events_left_out -= !tt_type_is(skim->sightings.items[i].event.type, TT_TRAIT_RECORDED);
        choose_sighted(skim, choice);
        return true;
    }
    const uint32_t fields =
        OWNER_FIELDS | (has_enough ? 0 : skim->counter_fields) | (wanted & TT_HOLD_EDGES ? 1u << TT_COLUMN_ARG : 0);
    columns_start_group(columns, group->group);
    while (columns->rows_read < group->rows) {
        if (!columns_read_batch(columns, fields))
            return false;
        skim->events_left_out += sight_batch(skim, columns, wanted);
    }
    choose_sighted(skim, choice);
    return true;
}

/* The groups before *edge, or from it on. It then moves the edge past the spans that are open there. */
static bool skim_pass(skim_t *skim, size_t *edge, bool looks_back)
{
    bool is_sound = true;
    skim->survivors = survivors_new(looks_back, skim->counter_fields != 0);
    for (uint64_t at = *edge, passed = 0; is_sound && (looks_back ? at > 0 : at < skim->groups.count);) {
        const group_t *const group = &skim->groups.items[looks_back ? --at : at++];
        const uint64_t open_spans = skim->survivors.open_spans;
        is_sound = passed < MARGIN_ROWS || skim_group(skim, group, choice_of(skim, group));
        passed += group->rows;
        *edge = skim->survivors.open_spans > open_spans ? at : *edge;
    }
    survivors_free(&skim->survivors);
    return is_sound;
}

static bool skim_side(skim_t *skim, size_t edge, bool looks_back)
{
    const uint64_t left_out = skim->events_left_out;
    size_t far_edge = edge;
    if (!skim_pass(skim, &far_edge, looks_back))
        return false;
    if (!skim->whole_spans || far_edge == edge)
        return true;
    for (size_t i = looks_back ? 0 : edge; i < (looks_back ? edge : skim->groups.count); i++) {
        row_choice_t *const choice = choice_of(skim, &skim->groups.items[i]);
        choice->is_sparse = false;
        choice->rows.count = 0;
    }
    skim->events_left_out = left_out;
    return skim_pass(skim, &far_edge, looks_back);
}

static bool skim_around(skim_t *skim, window_t window)
{
    const group_t *const groups = skim->groups.items;
    size_t first = 0, end = skim->groups.count;
    while (first < end && groups[first].most_ts < window.from)
        first++;
    while (end > first && groups[end - 1].least_ts > window.to)
        end--;
    for (size_t i = 0; i < skim->groups.count; i++) {
        row_choices_t *const part = VECTOR_AT(&skim->source->choices, groups[i].part);
        VECTOR_PUSH(part, (row_choice_t){0});
    }
    return skim_side(skim, first, true) && skim_side(skim, end, false);
}

void skim_source(source_t *source, window_t window, bool whole_spans)
{
    if (!can_be_skimmed(source))
        return;
    run_t *const run = &source->run->run;
    const uint64_t offset = (uint64_t)run->offset_ns;
    /* What is called the last part of a run that goes on may be another by the time that it is read. */
    const bool is_running =
        !strcmp(run_text(run, "state", ""), "running") || cJSON_HasObjectItem(run->info, "resumable");
    const size_t part_count = source->parts.count - (is_running && VECTOR_LAST(&source->parts)->number == PART_CURRENT);
    skim_t skim = {.source = source, .whole_spans = whole_spans, .catalog.quiet = true};
    if (list_groups(&skim, part_count) &&
        skim_around(&skim, (window_t){elapsed(offset, window.from), elapsed(offset, window.to)})) {
        run->events += skim.events_left_out;
        source->run->is_skimmed = skim.events_left_out > 0;
    } else {
        source_forget_choices(source);
    }
    table_close(skim.table);
    catalog_free(&skim.catalog);
    VECTOR_FREE(&skim.groups);
    VECTOR_FREE(&skim.sightings);
}
