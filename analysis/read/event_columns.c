#include "analysis/read/event_columns.h"

#include "analysis/read/catalog.h"

size_t event_fields(const input_t *input, size_t counters, parquet_field_t *fields)
{
    catalog_fields(NULL, 0, fields);
    for (size_t i = 0; i < counters; i++)
        fields[TT_COLUMN_COUNT + i] = (parquet_field_t){input_counter_name(input, i), PARQUET_UINT64};
    return TT_COLUMN_COUNT + counters;
}

void event_put(parquet_writer_t *writer, size_t first, size_t counters, const input_t *input, const event_t *event)
{
    const uint64_t numbers[TT_COLUMN_COUNT] = {
        [TT_COLUMN_CORE] = event->core, [TT_COLUMN_SEQ] = event->seq,   [TT_COLUMN_TID] = event->tid,
        [TT_COLUMN_VP] = event->vp,     [TT_COLUMN_UNIT] = event->unit, [TT_COLUMN_ARG] = event->arg};
    const uint32_t has = event->has & (HAS_CORE | HAS_SEQ | HAS_TID | HAS_VP | HAS_UNIT | HAS_ARG);
    for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
        if (has >> i & 1)
            parquet_put_uint(writer, first + i, numbers[i]);
    for (size_t i = 0; i < counters; i++)
        if (event->has & HAS_COUNTER(i))
            parquet_put_uint(writer, first + TT_COLUMN_COUNT + i, event->counters[i]);
    parquet_put_text(writer, first + TT_COLUMN_TYPE, tt_types[event->type].text);
    parquet_put_int(writer, first + TT_COLUMN_TS, (int64_t)event->ts - event->run->offset_ns);
    parquet_put_text(writer, first + TT_COLUMN_NAME, event->name ? input_name(input, event->name) : NULL);
    parquet_put_text(writer, first + TT_COLUMN_SITE, event->site ? input_site_text(input, event->site) : NULL);
}
