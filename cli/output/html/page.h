/* The report as one HTML page that needs nothing else. */
#ifndef TT_CLI_OUTPUT_HTML_PAGE_H
#define TT_CLI_OUTPUT_HTML_PAGE_H

#include "analysis/summary/summary.h"

typedef struct html html_t;

/* Sets up `options` to gather the timeline too. */
html_t *html_new(input_t *input, model_options_t *options);
void html_free(html_t *html);

/* For tally_read(), with the html_t as its context. */
void html_feed(void *context, const event_t *event);

/* Once, after the last event. The caller checks the stream for errors. */
void html_write(html_t *html, const summary_t *summary, FILE *out);

#endif
