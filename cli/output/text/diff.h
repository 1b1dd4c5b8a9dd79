/* A comparison for a terminal, and for a pull request. */
#ifndef TT_CLI_OUTPUT_TEXT_DIFF_H
#define TT_CLI_OUTPUT_TEXT_DIFF_H

#include "analysis/compare/compare.h"

void print_comparison(const comparison_t *comparison);
void print_comparison_as_markdown(const comparison_t *comparison);

/* "+12.0% to +28.5%", or "-" without one. */
figure_t format_interval(const delta_t *delta);

#endif
