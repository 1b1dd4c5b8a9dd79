#ifndef TT_TRACE_SAY_H
#define TT_TRACE_SAY_H

/* Notes which file standard error is, so that nothing is written to one that later takes its number. */
void tt_say_init(void);

/* Writes "ticktrail: " and the strings, up to a NULL, as one line on standard error. Signal-safe; keeps errno. */
void tt_say(const char *first, ...) __attribute__((sentinel));

#endif
