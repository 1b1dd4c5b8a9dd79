/* Events to CSV and JSON Lines. This is the collector's hot loop. */
#ifndef TT_DAEMON_ENCODE_H
#define TT_DAEMON_ENCODE_H

#include "daemon/encode/event.h"

#define COUNTER_NAME_BYTES 64u

/* A run's counter columns. Their names need no quoting in either format. */
typedef struct {
    uint32_t count;
    char name[TT_MAX_COUNTERS][COUNTER_NAME_BYTES];
} columns_t;

/* Where the next line of each text format goes; NULL leaves that format out. */
typedef struct {
    char *at[TT_TEXT_FORMATS];
} output_t;

/* Remembers digits from line to line. It serves any number of runs, on one thread. */
typedef struct encoder encoder_t;

/* To free. */
encoder_t *encoder_new(void);

/* Appends a line for each event. The room needed is given in event.h. If `json_lines` is not NULL, it gets the start
 * of each JSON line, and one more entry for the end. */
void encode_events(encoder_t *encoder, const columns_t *columns, const event_t *events, size_t count, output_t *output,
                   const char **json_lines);

/* Returns the heading's end. It fits EVENT_FIXED_BYTES. */
char *encode_csv_heading(const columns_t *columns, char *out);

#endif
