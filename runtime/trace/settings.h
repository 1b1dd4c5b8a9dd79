/* What the environment asks for. A set-uid program gets the defaults. */
#ifndef TT_TRACE_SETTINGS_H
#define TT_TRACE_SETTINGS_H

#include "shm/handshake.h"
#include "shm/segment.h"

typedef struct {
    tt_detail_t detail;
    tt_on_full_t on_full;
    tt_grain_t grain;
    tt_clock_t clock;
    bool portable;
    bool prefault;
    uint64_t ring_bytes; /* 0: choose */
    uint64_t block_timeout_ns;
    uint64_t hold_until_ns; /* of tt_host_ns(); `ticktrail run --delay` sets it */
    tt_places_t places;
} tt_settings_t;

/* Constant once tt_settings_load() has run. */
extern tt_settings_t tt_settings;

void tt_settings_load(void);

#endif
