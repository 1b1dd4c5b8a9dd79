/* The report as one HTML page that needs nothing else. */
#ifndef TT_CLI_OUTPUT_HTML_PAGE_H
#define TT_CLI_OUTPUT_HTML_PAGE_H

#include "analysis/explain/explain.h"

typedef struct html html_t;

/* Sets up `options` to gather the timeline too. Spans named `span`, unless that is NULL, get the close-ups. */
html_t *html_new(input_t *input, model_options_t *options, const char *span);
void html_free(html_t *html);

/* For tally_read(), with the html_t as its context. */
void html_feed(void *context, const event_t *event);

/* Once, after the last event. The explanation may be NULL. The caller checks the stream for errors. */
void html_write(html_t *html, const summary_t *summary, const explanation_t *explanation, FILE *out);

#endif
