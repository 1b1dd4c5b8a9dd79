#ifndef TT_CLI_LAUNCH_SUMMARY_H
#define TT_CLI_LAUNCH_SUMMARY_H

#include <cjson/cJSON.h>

/* The closing words of `ticktrail run`, on standard error, from its collector's last status. */
void summary_print(const cJSON *status);

/* What no total shows: the processes that were not traced, and the runs whose losses are unknown. */
void summary_print_omissions(const cJSON *status);

#endif
