/* JSON objects in a row: one a line as we write them, or spread over lines or in an array as jq may. */
#ifndef TT_ANALYSIS_READ_JSON_H
#define TT_ANALYSIS_READ_JSON_H

#include "analysis/read/row.h"

typedef struct {
    field_t field;
    uint32_t next; /* the key that followed it last time */
} json_key_t;

/* Starts as zeros. */
typedef struct {
    intern_t spellings;
    VECTOR(json_key_t) keys;             /* by spelling; 0 stands for an object's start */
    cJSON *unescaped[FIELD_IGNORED + 1]; /* holds the texts that had escapes */
} json_t;

decode_t json_decode(json_t *json, cursor_t *cursor, event_row_t *row);
void json_free(json_t *json);

#endif
