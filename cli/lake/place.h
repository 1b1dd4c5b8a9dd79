/* Where a run lies in a lake. It follows from facts that no copy, rename or compression changes. */
#ifndef TT_CLI_LAKE_PLACE_H
#define TT_CLI_LAKE_PLACE_H

#include <cjson/cJSON.h>

/* "date=2026-12-25/host=node1/run=5f0c9a1e22d47b63_9d0e41aa", to be freed; NULL without an `id` or a start. */
char *lake_place(const cJSON *info);

#endif
