#ifndef TT_TRACE_MAPS_H
#define TT_TRACE_MAPS_H

#include <stddef.h>
#include <stdint.h>

/* Stores the absolute path of the file that is mapped at `address`, and returns its length: 0 if there is none, or it
 * does not fit. Signal-safe, and no cancellation point. May change errno. */
size_t tt_mapped_path(uintptr_t address, char *path, size_t size);

#endif
