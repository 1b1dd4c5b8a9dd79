/* The recorder's own segment, and its connection to the collector.
 *
 * One thread writes all rings, in time order but late. So after the heads it stores a watermark, the time of the last
 * record, and the collector merges no further than that. */
#ifndef TT_KERNEL_PRODUCER_H
#define TT_KERNEL_PRODUCER_H

#include "shm/segment.h"

typedef struct producer producer_t;

/* NULL, with the cause in `problem`. */
producer_t *producer_new(const char *socket, uint32_t cpu_count, char *problem, size_t size);
void producer_free(producer_t *producer);

/* 0 once there is no room for more. */
tt_name_t producer_name(producer_t *producer, const char *text);

/* What to add an offset to, to get a site in that file; 0 once there is no room for more. */
uint64_t producer_module(producer_t *producer, const char *path, const uint8_t *build_id, size_t build_id_bytes);

void producer_annotate(producer_t *producer, const char *key, const char *value);

/* Hands the segment over. `command` is arguments that each end in NUL. False once it has said why it could not. */
bool producer_begin(producer_t *producer, uint64_t start_ns, const char *command, size_t command_bytes);

/* Whether `count` records fit. It waits for a collector that is making progress. */
bool producer_reserve(producer_t *producer, uint32_t cpu, uint32_t count);

/* The next slot, after producer_reserve(), zeroed but for its time. */
tt_record_t *producer_append(producer_t *producer, uint32_t cpu, uint64_t ns);

void producer_lose(producer_t *producer, uint32_t cpu, uint64_t ns, uint64_t count);

/* Shows the collector a batch when one is due, and looks for another if it has gone. False once it has refused us. */
bool producer_publish(producer_t *producer, uint64_t settled_ns);

/* Ends the run. False, once it has said so, if no collector has the last events. */
bool producer_end(producer_t *producer, uint64_t end_ns);

#endif
