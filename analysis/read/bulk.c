#include "analysis/read/bulk.h"

#define FIXED_FIELDS ((1u << TT_COLUMN_COUNT) - 1)
#define NEEDED_FIELDS (1u << TT_COLUMN_TYPE | 1u << TT_COLUMN_TS | HAS_CORE | HAS_SEQ)
#define LABEL_FIELDS (1u << TT_COLUMN_NAME | 1u << TT_COLUMN_SITE)

/* The rest of the batch, if the source allows. */
static columns_t *plain_columns(const source_t *source)
{
    columns_t *const columns = source->table ? source->table->columns : NULL;
    const bool is_plain = columns && (columns->fields & (FIXED_FIELDS | 1u << FIELD_RUN)) == FIXED_FIELDS &&
                          columns->next_row < columns->batch_rows && source->run && !source->run->run.ended &&
                          !source->run->clock && source->run->run.offset_ns >= 0;
    return is_plain && !(columns->choices && columns->choices[columns->group].is_sparse) ? columns : NULL;
}

/* A text's memo is set once source_next() has met it. */
static inline uint32_t memo_at(const field_column_t *column, size_t row)
{
    return column->cursor.texts.items[column->values[row]].memo;
}

size_t bulk_take(source_t *source, job_t *job, event_t *events, size_t room, uint64_t until)
{
    columns_t *const columns = plain_columns(source);
    if (!columns)
        return 0;
    field_column_t *const *const of = columns->of;
    run_ledger_t *const ledger = source->run;
    const size_t first = columns->next_row, end = first + min_u64(room, columns->batch_rows - first);
    const uint64_t offset = (uint64_t)ledger->run.offset_ns, ts_limit = min_u64(elapsed(offset, until), 1ull << 62);
    size_t row = first;
    for (event_t *event = events; row < end; row++, event++) {
        const uint32_t has = columns->has[row];
        const uint64_t ts = of[TT_COLUMN_TS]->values[row], core = of[TT_COLUMN_CORE]->values[row];
        const uint64_t tid = of[TT_COLUMN_TID]->values[row];
        if ((has & NEEDED_FIELDS) != NEEDED_FIELDS || ts >= ts_limit || core >= INPUT_CORE_LIMIT || tid > UINT32_MAX)
            break;
        event->type = memo_at(of[TT_COLUMN_TYPE], row);
        event->name = has & 1u << TT_COLUMN_NAME ? memo_at(of[TT_COLUMN_NAME], row) : 0;
        event->site = has & 1u << TT_COLUMN_SITE ? memo_at(of[TT_COLUMN_SITE], row) : 0;
        if (!tt_type_is(event->type, TT_TRAIT_RECORDED) || (has & 1u << TT_COLUMN_NAME && !event->name) ||
            (has & 1u << TT_COLUMN_SITE && !event->site))
            break;
        event->run = &ledger->run;
        event->has = has & ~LABEL_FIELDS;
        event->core = (uint32_t)core;
        event->tid = (uint32_t)tid;
        event->ts = ts + offset;
        event->seq = of[TT_COLUMN_SEQ]->values[row];
        event->vp = of[TT_COLUMN_VP]->values[row];
        event->unit = of[TT_COLUMN_UNIT]->values[row];
        event->arg = of[TT_COLUMN_ARG]->values[row];
        for (uint32_t left = has >> FIELD_COUNTER; left; left &= left - 1)
            event->counters[__builtin_ctz(left)] = of[FIELD_COUNTER + __builtin_ctz(left)]->values[row];
        if (!run_account(ledger, event))
            break;
        job_count_sample(job, event);
    }
    columns->next_row = row;
    ledger->run.events += row - first;
    return row - first;
}
