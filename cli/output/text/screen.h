/* The whole terminal, for a view that is redrawn. It is put back as it was however the command ends. */
#ifndef TT_CLI_OUTPUT_TEXT_SCREEN_H
#define TT_CLI_OUTPUT_TEXT_SCREEN_H

#include <stdbool.h>

/* False, having done nothing, unless standard output is a terminal. */
bool screen_open(void);
void screen_close(void);

/* Replaces what is shown by as much of the text as fits. */
void screen_show(const char *text);

/* The next key that has been pressed, or 0. */
char screen_key(void);

#endif
