/* A run's documents: run.json and schema.sql. */
#ifndef TT_DAEMON_DESCRIBE_H
#define TT_DAEMON_DESCRIBE_H

#include "daemon/run/run.h"

cJSON *describe_run(run_t *run);

cJSON *describe_formats(uint32_t mask);

/* These write both, and return 0 or an errno value. */
int describe_save(int folder, const cJSON *document, uint32_t formats, const columns_t *columns);
int describe_into(run_t *run, int folder);

/* Adds `totals`, as far as the files alone show them, and returns it. */
cJSON *describe_totals(cJSON *document, const filed_t *filed, uint64_t wall_ns);

/* Marks `totals` as lower bounds. Unless the run may yet go on and settle it, `lost` becomes null. */
void describe_unknown_rest(cJSON *totals, bool may_go_on);

/* Adds an integer exactly; cJSON's own numbers round from 10^15 up. */
void describe_count(cJSON *object, const char *key, uint64_t value);

/* Deletes the document and returns its text, to free. */
char *describe_print(cJSON *document, bool for_people);

#endif
