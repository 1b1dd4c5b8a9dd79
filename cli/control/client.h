/* Talking to a collector (docs/socket.md). */
#ifndef TT_CLI_CONTROL_CLIENT_H
#define TT_CLI_CONTROL_CLIENT_H

#include "shm/handshake.h"

#include <cjson/cJSON.h>

#define CLIENT_SOCKET_HELP                                                                                             \
    "  --socket PATH    the collector's socket ($TICKTRAIL_SOCKET, else the user's, else the system's)\n"

#define CLIENT_NO_ANSWER "the collector did not answer: it has stopped, or hangs"

/* `socket` may be NULL. False, having said why, if the path is too long. */
bool client_find(const char *socket, tt_places_t *places);

/* The connection, or -1 with errno. */
int client_connect(const tt_places_t *places);

/* Sends the request and reads one line, and nothing past it. To delete; NULL if the collector hung up or hangs. */
cJSON *client_exchange(int connection, const cJSON *request);

/* The reason in a refusal, or NULL. */
const char *client_refusal(const cJSON *reply);

/* A whole request, which it deletes. Returns the reply, to delete, or NULL having said why. */
cJSON *client_ask(const char *socket, cJSON *request);

cJSON *client_request(const char *kind);

/* "" and 0 where the key is missing. */
const char *json_text(const cJSON *object, const char *key);
uint64_t json_count(const cJSON *object, const char *key);

#endif
