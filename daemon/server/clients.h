/* Connections: a program with its segment, or someone with a request. */
#ifndef TT_DAEMON_CLIENTS_H
#define TT_DAEMON_CLIENTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct server server_t;

typedef struct {
    struct client *first;
    uint64_t next_refusal_ns, next_stray_ns; /* when each is logged again */
} clients_t;

/* Takes the descriptor. */
void clients_add(server_t *server, int fd);

/* The same for one that a predecessor had accepted, and may have read from. */
void clients_inherit(server_t *server, int fd);

/* Drops those that are finished or overdue. Returns when it is next due. */
uint64_t clients_step(server_t *server, uint64_t now_ns);

/* Whether a program, or a child that it forked, is connected. */
bool clients_include_programs(const clients_t *clients);

/* Whether anything still waits to be sent. */
bool clients_are_sending(const clients_t *clients);

#endif
