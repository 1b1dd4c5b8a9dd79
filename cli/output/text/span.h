/* Why a snapshot was taken, and a slow span beside a normal one. */
#ifndef TT_CLI_OUTPUT_TEXT_SPAN_H
#define TT_CLI_OUTPUT_TEXT_SPAN_H

#include "analysis/explain/explain.h"
#include "cli/output/text/report.h"

/* Prints nothing for another input. */
void print_triggers(const page_t *page, const summary_t *summary);

void print_explanation(const page_t *page, const explanation_t *explanation);

#endif
