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
    bool is_private;
} origin_t;

origin_t origin_find(bool is_private);

/* When the process started, in the kernel's ticks since boot. 0 if it is gone, or hidden from us. */
uint64_t origin_process_start(pid_t pid);

/* Adds `host`, `boot_id`, `pid_namespace`, `process_start` and `private`. `pid` is 0 outside our namespace. */
void origin_describe(const origin_t *origin, cJSON *document, pid_t pid, uint64_t process_start);

/* Whether a collector on this host made it under this very name, in a format that we know. */
bool origin_is_here(const cJSON *document, const char *folder_name);

bool origin_is_private(const cJSON *document);

/* Out of sight: its pid is not one of our namespace's. */
typedef enum { PROCESS_ALIVE, PROCESS_OUT_OF_SIGHT, PROCESS_GONE } process_fate_t;

process_fate_t origin_process_fate(const origin_t *origin, const cJSON *document);

/* "" where the key is missing. */
const char *document_text(const cJSON *document, const char *key);

/* 0 where the key is missing. */
double document_number(const cJSON *document, const char *key);

#endif
