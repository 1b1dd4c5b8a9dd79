/* A program's segment, mapped. The program can write any of it at any time, so everything is copied before it is
 * checked, and only the copies are used. */
#ifndef TT_DAEMON_SOURCE_H
#define TT_DAEMON_SOURCE_H

#include "daemon/encode/encode.h"

typedef struct {
    char *name; /* as sites have it; NULL for an unused entry */
    char *path;
    char *build_id;
    uint64_t base;
    bool was_read;  /* even if it was malformed: a program writes each entry once */
    bool is_repeat; /* another entry has the same file under the same name */
} module_t;

typedef struct {
    int fd;
    uint64_t inode;
    char *memory;
    tt_identity_t identity;
    tt_layout_t layout;
    tt_header_t *header;
    tt_ring_t *rings;
    module_t *modules;
    uint32_t module_count;
    size_t module_bytes; /* of their paths and build ids */
    bool shuns_huge_pages;
} source_t;

/* A copy of the header, unchecked, without mapping it. All zeros if it is no sealed memfd. */
tt_header_t source_peek(int fd);

/* Takes the descriptor. Returns NULL, or why it is no segment; source_close() is due either way. */
const char *source_open(source_t *source, int fd, uint64_t most_bytes);
void source_close(source_t *source);

/* A copy of an interned entry, to free, with a NUL after it. NULL if there is none, or it is longer than `most`. */
char *source_bytes(const source_t *source, tt_name_t id, size_t most, size_t *length);

/* A name made printable, to free, or NULL. */
char *source_text(const source_t *source, tt_name_t id);

/* Learns of modules that the program has listed since the last call. */
void source_read_modules(source_t *source);

/* NULL if the program has listed none at that index. */
const module_t *source_module(source_t *source, uint64_t index);

/* The counter columns, which the program can no longer change after this. */
columns_t source_fix_columns(source_t *source);

tt_detail_t source_detail(const source_t *source);
void source_set_detail(source_t *source, tt_detail_t detail);

/* Turns recording off and drops what the rings hold, so that the program never waits for us. */
void source_let_go(source_t *source);

/* Tells a program that waits for room that there is some. */
void source_signal_progress(source_t *source);

/* Allocates a ring's pages between two offsets, so that the program's first touch finds them ready. It
 * takes huge pages where it can, and returns how far it got. */
uint64_t source_warm(source_t *source, uint32_t ring, uint64_t from, uint64_t to);

/* Frees the rings' pages, which a forked child's mapping would otherwise keep. */
void source_discard_rings(source_t *source);

#endif
