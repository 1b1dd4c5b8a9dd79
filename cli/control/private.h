/* Where the private collectors of `ticktrail run` have their sockets, and how to reach those that keep a window. */
#ifndef TT_CLI_CONTROL_PRIVATE_H
#define TT_CLI_CONTROL_PRIVATE_H

#include "cli/control/client.h"

const char *private_parent(void);

/* For mkdtemp(), to free. */
char *private_folder_template(bool keeps_window);

/* As client_ask(). But without a `socket`, a request that the usual collector does not grant goes to each of this
 * user's private flight recorders. Returns the array of the replies that granted it, or NULL having said why. */
cJSON *private_ask_too(const char *socket, cJSON *request);

#endif
