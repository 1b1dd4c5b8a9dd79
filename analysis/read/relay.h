/* Reads an input on the calling thread while a second thread takes its events, since each is about half the work. */
#ifndef TT_ANALYSIS_READ_RELAY_H
#define TT_ANALYSIS_READ_RELAY_H

#include "analysis/read/input.h"

typedef void event_taker_t(void *context, const event_t *event);

/* Reads to INPUT_END or INPUT_ERROR, and returns once every event has been taken, in order. */
input_status_t relay_events(input_t *input, event_taker_t *take, void *context);

#endif
