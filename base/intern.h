/* Numbers texts from 1, in the order first seen; 0 is the empty text. All zeros is an empty table. */
#ifndef TT_BASE_INTERN_H
#define TT_BASE_INTERN_H

#include "base/vector.h"

#include <stdint.h>

typedef struct {
    char *text;
    uint32_t length, hash;
} interned_t;

typedef struct {
    VECTOR(interned_t) texts; /* id - 1 */
    uint32_t *slots;
    size_t capacity;
} intern_t;

uint32_t intern(intern_t *table, const char *text, size_t length);

/* 0 when the text has no id. */
uint32_t intern_find(const intern_t *table, const char *text, size_t length);

/* Lasts as long as the table. */
static inline const char *intern_text(const intern_t *table, uint32_t id)
{
    return id ? table->texts.items[id - 1].text : "";
}

void intern_free(intern_t *table);

#endif
