/* The processes of a job, and waiting for them. */
#ifndef TT_CLI_LAUNCH_FAMILY_H
#define TT_CLI_LAUNCH_FAMILY_H

#include "cli/launch/collector.h"
#include "cli/launch/recording.h"
#include "cli/launch/signals.h"

typedef struct {
    signals_t *signals;
    collector_t collector;
    recording_t recording;
    pid_t command;   /* 0 once it has ended */
    int wait_status; /* its last */
} family_t;

/* Those that came while we were setting up. A short command would otherwise be over before it got them. */
void family_relay_pending(family_t *family);

/* Relays signals until the command has ended. */
void family_await_command(family_t *family);

/* Until the attached process has gone, its --duration is over, or we are told to end. */
void family_await_recording(family_t *family);

/* Ends the recorder and then the collector: if `is_patient`, only after what the command left running. */
void family_finish(family_t *family, bool is_patient);

#endif
