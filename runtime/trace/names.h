/* Interning into the segment's names area. Lock-free and signal-safe. Needs a segment. */
#ifndef TT_TRACE_NAMES_H
#define TT_TRACE_NAMES_H

#include <stddef.h>
#include <stdint.h>
#include <ticktrail/trace.h>

/* Equal bytes get equal ids. 0 for no bytes, or when the area is full. */
tt_name_t tt_intern(const void *bytes, size_t length);
tt_name_t tt_intern_text(const char *text);

uint64_t tt_names_used(void);

uint64_t tt_hash_bytes(const void *bytes, size_t length);

#endif
