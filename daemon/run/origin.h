/* What run.json says of where a run came from, so that a later collector can tell what it may do with the folder. */
#ifndef TT_DAEMON_ORIGIN_H
#define TT_DAEMON_ORIGIN_H

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Where this collector is. */
typedef struct {
    char boot_id[48];     /* or "" */
    double pid_namespace; /* 0 if it is hidden */
    const char *socket;   /* NULL in a private collector */
} origin_t;

origin_t origin_find(void);

/* Adds `host`, `boot_id`, `pid_namespace`, `process_start`, `private` and `socket`. `pid` is 0 outside our namespace.
 */
void origin_describe(const origin_t *origin, cJSON *document, pid_t pid, uint64_t process_start);

/* Whether a collector on this host made it under this very name, in a format that we know. */
bool origin_is_here(const cJSON *document, const char *folder_name);

bool origin_is_private(const cJSON *document);

bool origin_is_snapshot(const cJSON *document);

/* Whether its program would come to this collector. Release 0.1.0 did not note the socket. */
bool origin_has_our_socket(const origin_t *origin, const cJSON *document);

/* Out of sight: its pid is not one of our namespace's. */
typedef enum { PROCESS_ALIVE, PROCESS_OUT_OF_SIGHT, PROCESS_GONE } process_fate_t;

process_fate_t origin_process_fate(const origin_t *origin, const cJSON *document);

/* "" where the key is missing. */
const char *document_text(const cJSON *document, const char *key);

/* 0 where the key is missing. */
double document_number(const cJSON *document, const char *key);

/* 0 also where it is out of range. */
uint64_t document_count(const cJSON *document, const char *key);

#endif
