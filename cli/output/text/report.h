/* A summary as a screen of text, whole or by section. A section that has nothing to say prints nothing. */
#ifndef TT_CLI_OUTPUT_TEXT_REPORT_H
#define TT_CLI_OUTPUT_TEXT_REPORT_H

#include "analysis/summary/summary.h"

typedef struct {
    FILE *out;
    size_t rows;         /* of each table */
    size_t width;        /* at which sentences wrap */
    bool own_notes_only; /* the reader's are on the screen already */
} page_t;

/* The terminal's width, or a usual one. */
size_t text_width(void);

/* All that follows the headline. */
void print_sections(const page_t *page, const summary_t *summary);

void print_headline(const page_t *page, const summary_t *summary);
void print_time_split(const page_t *page, const summary_t *summary, const char *heading, const thread_row_t *rows,
                      size_t count);
void print_scheduling(const page_t *page, const summary_t *summary);
void print_histograms(const page_t *page, const summary_t *summary);
void print_mpi_waits(const page_t *page, const summary_t *summary);
void print_ranks(const page_t *page, const summary_t *summary);
void print_openmp(const page_t *page, const summary_t *summary);
void print_sites(const page_t *page, const summary_t *summary);
void print_spans(const page_t *page, const summary_t *summary);
void print_path(const page_t *page, const summary_t *summary);
void print_locks(const page_t *page, const summary_t *summary);
void print_marks(const page_t *page, const summary_t *summary);
void print_outlook(const page_t *page, const summary_t *summary);
void print_caveats(const page_t *page, const summary_t *summary);
void print_findings(const page_t *page, const summary_t *summary);

/* Parts of those sections. */
void print_path_code(const page_t *page, const summary_t *summary);
void print_path_waits(const page_t *page, const summary_t *summary);
void print_doubts(const page_t *page, const summary_t *summary, const char *lead);
void print_hidden(const page_t *page, size_t hidden);

/* Frees the text. */
void print_wrapped(const page_t *page, const char *lead, char *text);

#define TIME(ns) format_duration(ns).text
#define SHARE(part, whole) format_share(share_of(part, whole)).text
#define COUNT(count) format_count(count).text

#endif
