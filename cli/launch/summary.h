#ifndef TT_CLI_LAUNCH_SUMMARY_H
#define TT_CLI_LAUNCH_SUMMARY_H

#include <cjson/cJSON.h>
#include <stdbool.h>

/* The closing words of `ticktrail run`, on standard error, from its collector's last status. */
void summary_print(const cJSON *status);

/* In place of summary_print(), under --keep-last. */
void summary_print_snapshots(const cJSON *status, bool report_follows);

/* What no total shows: the processes that were not traced, and the runs whose losses are unknown. */
void summary_print_omissions(const cJSON *status);

#endif
