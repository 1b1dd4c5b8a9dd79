/* Closing the folder of a run whose segment is lost. It never cuts off what a checkpoint covers, so if the segment does
 * turn up, the run continues as if nothing had been done. */
#ifndef TT_DAEMON_RECOVERY_H
#define TT_DAEMON_RECOVERY_H

#include <cjson/cJSON.h>
#include <stdbool.h>

typedef struct recovery recovery_t;

/* Whether this run.json says that the run is still open. */
bool recovery_is_due(const cJSON *document);

/* For a run that was closed as resumable, and whose process is gone: it says that the rest will never be known.
 * Returns whether that could be written. */
bool recovery_give_up_on(int folder, const cJSON *document);

/* Copies the folder's descriptor and its run.json. NULL if some collector is still writing there. */
recovery_t *recovery_begin(int folder, const cJSON *document, bool may_be_alive);

const char *recovery_run_id(const recovery_t *recovery);

/* Reads a few lines, and after the last, closes the run. Returns whether there is more to do. */
bool recovery_step(recovery_t *recovery);

/* After the last step: whether it has closed the run for good, with its losses unknown. */
bool recovery_gave_up(const recovery_t *recovery);

void recovery_free(recovery_t *recovery);

#endif
