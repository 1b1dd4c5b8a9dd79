#include "daemon/encode/table.h"

#include "base/alloc.h"
#include "base/minmax.h"

#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A column's bit in its plane. */
#define BIT(column) (1u << (column) % 8)
#define PLACE_BITS (BIT(TT_COLUMN_CORE) | BIT(TT_COLUMN_SEQ) | BIT(TT_COLUMN_TID))

_Static_assert(TT_COLUMN_NAME == 7 && TT_COLUMN_COUNT + TT_MAX_COUNTERS <= 16, "site, arg and counters share a plane");
_Static_assert(EVENT_CHUNK <= DELTA_BLOCK, "for column_repeat()");

/* A chunk of events, and which columns each of its rows has. */
typedef struct {
    const event_t *events;
    size_t count;
    uint8_t *planes[2];
} rows_t;

event_table_t *event_table_new(const columns_t *columns)
{
    parquet_field_t fields[TT_COLUMN_COUNT + TT_MAX_COUNTERS];
    for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
        fields[i] = (parquet_field_t){tt_columns[i].heading, parquet_type_of_sql(tt_columns[i].sql_type)};
    for (size_t i = 0; i < columns->count; i++)
        fields[TT_COLUMN_COUNT + i] = (parquet_field_t){columns->name[i], PARQUET_UINT64};
    event_table_t *const table = xcalloc(1, sizeof *table);
    parquet_encoder_init(&table->encoder, fields, TT_COLUMN_COUNT + columns->count);
    for (size_t i = 0; i < table->encoder.column_count; i++)
        table->encoder.columns[i].lacks_bounds = i == TT_COLUMN_SEQ || i == TT_COLUMN_UNIT || i >= TT_COLUMN_COUNT;
    return table;
}

void event_table_free(event_table_t *table)
{
    if (table)
        parquet_encoder_free(&table->encoder);
    free(table);
}

static __attribute__((noinline)) int16_t enter_type(event_table_t *table, uint8_t type)
{
    const char *const text = tt_types[type].text;
    return table->type_entries[type] =
               (int16_t)column_text(&table->encoder.columns[TT_COLUMN_TYPE], text, strlen(text));
}

static __attribute__((noinline)) void enter_label(column_t *column, label_memo_t *memo, const label_t *label)
{
    *memo = (label_memo_t){label->serial, label, (uint16_t)column_text(column, label->plain, strlen(label->plain))};
}

INLINE uint16_t label_entry(column_t *column, label_memo_t *memos, const label_t *label)
{
    label_memo_t *const memo = &memos[label->serial % TABLE_LABEL_MEMOS];
    if (UNLIKELY(memo->label != label || memo->serial != label->serial))
        enter_label(column, memo, label);
    return memo->entry;
}

/* Returns whether all are of one core and thread. Sets *types to those that they have. */
static bool add_types_and_times(event_table_t *table, const rows_t *rows, uint64_t *seqs, uint64_t *types)
{
    column_t *const columns = table->encoder.columns;
    const event_t *const events = rows->events;
    const size_t count = rows->count;
    uint16_t *const entries = column_entries(&columns[TT_COLUMN_TYPE], count);
    uint64_t times[EVENT_CHUNK], seen = 0;
    uint32_t differ = 0;
    const uint32_t core = events[0].core, tid = events[0].tid;
    for (size_t i = 0; i < count; i++) {
        const uint8_t type = events[i].type;
        const int16_t entry = table->type_entries[type];
        entries[i] = (uint16_t)(UNLIKELY(entry < 0) ? enter_type(table, type) : entry);
        seen |= UINT64_C(1) << type;
        differ |= (events[i].core ^ core) | (events[i].tid ^ tid);
        seqs[i] = events[i].seq;
        times[i] = events[i].ts;
    }
    columns[TT_COLUMN_TYPE].count += count;
    column_add(&columns[TT_COLUMN_TS], times, count);
    *types = seen;
    return !differ;
}

/* The slow way, for a chunk in which some row lacks one of them. */
static void add_odd_places(column_t *columns, const rows_t *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        const event_t *const event = &rows->events[i];
        const bool has_core = event->core != EVENT_NO_CORE, has_seq = has_core && event_has_seq(event);
        column_add(&columns[TT_COLUMN_CORE], &(uint64_t){event->core}, has_core);
        column_add(&columns[TT_COLUMN_SEQ], &event->seq, has_seq);
        column_add(&columns[TT_COLUMN_TID], &(uint64_t){(uint64_t)(int32_t)event->tid}, event->tid != 0);
        rows->planes[0][i] &= (uint8_t) ~((has_core ? 0 : BIT(TT_COLUMN_CORE)) | (has_seq ? 0 : BIT(TT_COLUMN_SEQ)) |
                                          (event->tid ? 0 : BIT(TT_COLUMN_TID)));
    }
}

/* Returns the types that they have. */
static uint64_t add_places(event_table_t *table, const rows_t *rows)
{
    column_t *const columns = table->encoder.columns;
    uint64_t seqs[EVENT_CHUNK], cores[EVENT_CHUNK], tids[EVENT_CHUNK], types = 0;
    const bool are_alike = add_types_and_times(table, rows, seqs, &types);
    bool is_odd = types & ~tt_types_with(TT_TRAIT_SEQ);
    for (size_t i = 0; i < (are_alike ? 1 : rows->count); i++) {
        cores[i] = rows->events[i].core;
        tids[i] = (uint64_t)(int32_t)rows->events[i].tid;
        is_odd |= (cores[i] == EVENT_NO_CORE) | !tids[i];
    }
    if (is_odd) {
        add_odd_places(columns, rows);
        return types;
    }
    column_add(&columns[TT_COLUMN_SEQ], seqs, rows->count);
    if (are_alike) {
        column_repeat(&columns[TT_COLUMN_CORE], cores[0], rows->count);
        column_repeat(&columns[TT_COLUMN_TID], tids[0], rows->count);
    } else {
        column_add(&columns[TT_COLUMN_CORE], cores, rows->count);
        column_add(&columns[TT_COLUMN_TID], tids, rows->count);
    }
    return types;
}

/* Starts the first plane, as if each row had its place. */
static void add_vps_and_names(event_table_t *table, const rows_t *rows)
{
    column_t *const columns = table->encoder.columns;
    uint64_t vps[EVENT_CHUNK], units[EVENT_CHUNK], *vp = vps, *unit = units;
    uint16_t *const names = column_entries(&columns[TT_COLUMN_NAME], rows->count), *name = names;
    uint8_t *restrict presence = rows->planes[0];
    for (const event_t *event = rows->events, *const end = event + rows->count; event < end; event++) {
        unsigned bits = BIT(TT_COLUMN_TYPE) | BIT(TT_COLUMN_TS) | PLACE_BITS;
        if (event->vp) {
            *vp++ = event->vp;
            bits |= BIT(TT_COLUMN_VP);
        }
        if ((event->vp || event->type == TT_FRAME) && event->unit != TT_NO_UNIT) {
            *unit++ = event->unit;
            bits |= BIT(TT_COLUMN_UNIT);
        }
        if (event->name) {
            *name++ = label_entry(&columns[TT_COLUMN_NAME], table->names, event->name);
            bits |= BIT(TT_COLUMN_NAME);
        }
        *presence++ = (uint8_t)bits;
    }
    columns[TT_COLUMN_NAME].count += (size_t)(name - names);
    column_add(&columns[TT_COLUMN_VP], vps, (size_t)(vp - vps));
    column_add(&columns[TT_COLUMN_UNIT], units, (size_t)(unit - units));
}

/* Fills the second plane. Returns the counters that any has. */
static unsigned add_sites_and_args(event_table_t *table, const rows_t *rows)
{
    column_t *const columns = table->encoder.columns;
    uint64_t args[EVENT_CHUNK], *arg = args;
    uint16_t *const sites = column_entries(&columns[TT_COLUMN_SITE], rows->count), *site = sites;
    uint8_t *restrict presence = rows->planes[1];
    unsigned any = 0;
    for (const event_t *event = rows->events, *const end = event + rows->count; event < end; event++) {
        unsigned bits = event->measured * BIT(TT_COLUMN_COUNT);
        any |= bits;
        if (event->site) {
            *site++ = label_entry(&columns[TT_COLUMN_SITE], table->sites, event->site);
            bits |= BIT(TT_COLUMN_SITE);
        }
        if (event_has_arg(event)) {
            *arg++ = event->arg;
            bits |= BIT(TT_COLUMN_ARG);
        }
        *presence++ = (uint8_t)bits;
    }
    columns[TT_COLUMN_SITE].count += (size_t)(site - sites);
    column_add(&columns[TT_COLUMN_ARG], args, (size_t)(arg - args));
    return any / BIT(TT_COLUMN_COUNT);
}

static void add_counter(column_t *column, size_t counter, const rows_t *rows)
{
    uint64_t values[EVENT_CHUNK];
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->events[i].measured >> counter & 1)
            values[count++] = rows->events[i].counters[counter];
    column_add(column, values, count);
}

static void add_loose_ends(event_table_t *table, const rows_t *rows)
{
    for (size_t i = 0; i < rows->count && table->loose_ends.count <= TT_MOST_LOOSE_ENDS; i++) {
        const event_t *const event = &rows->events[i];
        if (TT_FAR_REACHING >> event->type & 1)
            tt_loose_ends_add(&table->loose_ends, table->encoder.rows + i, event->type, event->tid, event->vp,
                              event->arg);
    }
}

void event_table_add(event_table_t *table, const event_t *events, size_t count)
{
    parquet_encoder_t *const encoder = &table->encoder;
    if (count && !encoder->rows) {
        memset(table->type_entries, -1, sizeof table->type_entries);
        table->loose_ends.count = 0;
        memset(table->names, 0, sizeof table->names);
        memset(table->sites, 0, sizeof table->sites);
    }
    for (size_t done = 0; done < count; done += EVENT_CHUNK) {
        const rows_t rows = {events + done,
                             min_u64(count - done, EVENT_CHUNK),
                             {parquet_presence(encoder, 0, EVENT_CHUNK), parquet_presence(encoder, 1, EVENT_CHUNK)}};
        add_vps_and_names(table, &rows);
        if (add_places(table, &rows) & TT_FAR_REACHING)
            add_loose_ends(table, &rows);
        const unsigned measured = add_sites_and_args(table, &rows);
        for (size_t i = 0; TT_COLUMN_COUNT + i < encoder->column_count; i++)
            if (measured >> i & 1)
                add_counter(&encoder->columns[TT_COLUMN_COUNT + i], i, &rows);
        encoder->rows += rows.count;
    }
}

size_t event_table_most_bytes(const event_table_t *table)
{
    return parquet_encoder_most_bytes(&table->encoder) + 2 * (1 + table->loose_ends.count) * TT_LOOSE_END_BYTES;
}

void event_table_encode(event_table_t *table, parquet_bytes_t *out)
{
    char text[TT_MOST_LOOSE_ENDS * TT_LOOSE_END_BYTES];
    column_annotate(&table->encoder.columns[TT_COLUMN_TYPE], TT_LOOSE_ENDS_KEY,
                    tt_loose_ends_print(&table->loose_ends, text));
    parquet_encode_group(&table->encoder, out);
}
