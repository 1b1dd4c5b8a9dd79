/* What our caller opened is the command's. While we hold a copy, closing it gives nobody an end of file. */
#ifndef TT_CLI_LAUNCH_DESCRIPTORS_H
#define TT_CLI_LAUNCH_DESCRIPTORS_H

#include "base/vector.h"

#include <stdbool.h>

typedef VECTOR(int) descriptors_t;

/* Those that the command will inherit, but for standard error. Also holds the place of each standard stream that is
 * closed, so that no descriptor of ours is taken for one. */
descriptors_t descriptors_inherited(void);

/* Closes them, with /dev/null in place of standard input and output. */
void descriptors_let_go(descriptors_t *descriptors);

/* The same for all others, in a process that we forked. */
void descriptors_keep_only(int kept, bool keep_standard_error);

#endif
