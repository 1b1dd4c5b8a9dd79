#ifndef TT_CLI_LAUNCH_SUMMARY_H
#define TT_CLI_LAUNCH_SUMMARY_H

#include <cjson/cJSON.h>

/* The closing words of `ticktrail run`, on standard error, from its collector's last status. */
void summary_print(const cJSON *status);

#endif
