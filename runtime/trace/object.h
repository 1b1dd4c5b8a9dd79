/* The loaded object that holds an address. Safe in a signal handler; before glibc 2.35 it takes the loader's lock. */
#ifndef TT_TRACE_OBJECT_H
#define TT_TRACE_OBJECT_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t start, end;
    uintptr_t base;          /* added to the addresses in its file */
    const char *name;        /* empty for the program */
    const uint8_t *eh_frame; /* its .eh_frame_hdr, or NULL */
} tt_object_t;

bool tt_find_object(uintptr_t address, tt_object_t *object);

#endif
