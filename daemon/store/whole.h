/* An event file that is written from start to end by plain, blocking writes, with no sink, checkpoint or rotation. */
#ifndef TT_DAEMON_WHOLE_H
#define TT_DAEMON_WHOLE_H

#include "daemon/encode/encode.h"

typedef struct whole_file whole_file_t;

/* In any format. `fd` is an empty file, and stays the caller's. It shares no state, so any one thread may use it. */
whole_file_t *whole_file_new(int fd, tt_format_t format, const columns_t *columns);

/* Any number, in the file's order. Their labels need last only for the call. After a failed write it discards them. */
void whole_file_add(whole_file_t *file, const event_t *events, size_t count);

/* Writes the rest, frees `file`, and adds its size to *bytes. Returns 0, or the errno value of the first failure. */
int whole_file_close(whole_file_t *file, uint64_t *bytes);

#endif
