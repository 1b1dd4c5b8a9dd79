/* Events to the columns of a Parquet row group, with a null wherever CSV has an empty cell. */
#ifndef TT_DAEMON_TABLE_H
#define TT_DAEMON_TABLE_H

#include "daemon/encode/encode.h"
#include "parquet/encoder.h"
#include "shm/loose_ends.h"

#define TABLE_LABEL_MEMOS 256

/* A label's place in its column's dictionary. */
typedef struct {
    uint64_t serial;
    const label_t *label;
    uint16_t entry;
} label_memo_t;

typedef struct {
    parquet_encoder_t encoder;
    /* Of the rows that wait; they are stale while there are none. */
    int16_t type_entries[TT_TYPE_LIMIT]; /* the place in the dictionary, or -1 */
    label_memo_t names[TABLE_LABEL_MEMOS], sites[TABLE_LABEL_MEMOS];
    tt_loose_ends_t loose_ends;
} event_table_t;

event_table_t *event_table_new(const columns_t *columns);

/* Accepts NULL. */
void event_table_free(event_table_t *table);

/* Adds a row for each event, and keeps no label. At most COLUMN_MOST_AT_ONCE once parquet_encoder_is_full(). */
void event_table_add(event_table_t *table, const event_t *events, size_t count);

/* As parquet_encoder_most_bytes() and parquet_encode_group(), with the rows' loose ends. */
size_t event_table_most_bytes(const event_table_t *table);
void event_table_encode(event_table_t *table, parquet_bytes_t *out);

#endif
