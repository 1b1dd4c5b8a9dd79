/* A lake: the runs of many hosts as Parquet tables, in folders by date and host. docs/fleet.md has its layout. */
#ifndef TT_CLI_LAKE_LAKE_H
#define TT_CLI_LAKE_LAKE_H

#include <stdbool.h>
#include <stddef.h>

/* Adds the ended runs in and below `paths` that it lacks, and says how many. False, after messages, if any of them
 * could not be added; the others still are. */
bool lake_add(const char *lake, char *const *paths, size_t count);

#endif
