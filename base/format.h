/* Figures for people, and texts for JSON and CSV. */
#ifndef TT_BASE_FORMAT_H
#define TT_BASE_FORMAT_H

#include <stdint.h>
#include <stdio.h>

/* Returned by value, to be used within one expression: printf("%s", format_duration(ns).text). */
typedef struct {
    char text[32];
} figure_t;

/* Three significant digits: "812 ns", "12.3 us", "1.50 ms", "95.0 s". */
figure_t format_duration(uint64_t ns);

/* "1,234,567" */
figure_t format_count(uint64_t count);

/* "512 B", "1.50 MiB" */
figure_t format_bytes(uint64_t bytes);

/* With its quotes. */
void print_json_text(FILE *out, const char *text);

/* One cell, quoted and guarded against spreadsheets as the event files are. */
void print_csv_text(FILE *out, const char *text);

#endif
