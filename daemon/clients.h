/* Connections: a program with its segment, or someone with a request. */
#ifndef TT_DAEMON_CLIENTS_H
#define TT_DAEMON_CLIENTS_H

#include <stdbool.h>
#include <stdint.h>

/* Takes the descriptor. */
void clients_add(int fd);

/* Drops those that are finished or overdue. Returns when it is next due. */
uint64_t clients_step(uint64_t now_ns);

/* Whether a program, or a child that it forked, is connected. */
bool clients_include_programs(void);

/* Whether anything still waits to be sent. */
bool clients_are_sending(void);

#endif
