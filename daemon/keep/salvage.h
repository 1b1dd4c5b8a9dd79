/* Closing the folder of a run whose segment is lost. It never cuts off what a checkpoint covers, so if the segment does
 * turn up, the run continues as if nothing had been done. */
#ifndef TT_DAEMON_SALVAGE_H
#define TT_DAEMON_SALVAGE_H

#include <cjson/cJSON.h>
#include <stdbool.h>

typedef struct salvage salvage_t;

/* Copies the folder's descriptor and its run.json. NULL if some collector is still writing there. */
salvage_t *salvage_begin(int folder, const cJSON *document, bool may_be_alive);

const char *salvage_run_id(const salvage_t *salvage);

/* Reads a few lines, and after the last, closes the run. Returns whether there is more to do. */
bool salvage_step(salvage_t *salvage);

void salvage_free(salvage_t *salvage);

#endif
