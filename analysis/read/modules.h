/* The modules of all runs, each build once, and what their addresses stand for. */
#ifndef TT_ANALYSIS_READ_MODULES_H
#define TT_ANALYSIS_READ_MODULES_H

#include "analysis/read/event.h"
#include "analysis/read/text.h"
#include "analysis/symbols/binary.h"
#include "base/intern.h"
#include "base/map.h"

enum { FRAME_OWN = 1, FRAME_WRAPPER = 2, FRAME_STRIPPED = 4, FRAME_AMBIGUOUS = 8, FRAME_LACKS_LINES = 16 };
enum { FRAME_FLAGS = 31 };

/* A place_t, with its texts numbered. Equal chains of frames have equal numbers; 0 is none. */
typedef struct {
    uint32_t function, file, line, flags;
    uint32_t caller; /* the frame that it is inlined into */
} source_frame_t;

/* What an address may have been recorded as. Stored names have this order. */
typedef enum { AS_INSTRUCTION, AS_RETURN, AS_ENTRY, AS_VARIABLE, MEANING_COUNT } meaning_t;

typedef struct {
    uint32_t frames[MEANING_COUNT];
    uint32_t known; /* a bit for each */
} meanings_t;

typedef struct {
    uint32_t name;
    recorded_t recorded;
    binary_t *binary; /* NULL until it is needed */
    bool is_library;
    bool has_stored; /* stored names are in use, which were made with `stored_lack` */
    lack_t stored_lack;
} module_t;

/* Starts as zeros. */
typedef struct {
    intern_t texts, frames;
    intern_t facts;       /* for `recorded`, which unlike `texts` need not be printable */
    intern_t builds;      /* numbers the modules, from 1 */
    VECTOR(module_t) all; /* by that */
    intern_t layouts;     /* a layout is the modules that a run lists, with how it records sites */
    map_t members;        /* (layout, name) -> the module's number */
    map_t meanings;       /* (module, address) -> meanings_t */
} modules_t;

void modules_free(modules_t *modules);

/* Never 0, and the same for runs in which the same sites mean the same. */
uint32_t modules_layout(modules_t *modules, const run_t *run);

/* Whether its user asked for call paths. */
bool layout_shows_callers(const modules_t *modules, uint32_t layout);

/* The module's number, or 0. */
uint32_t layout_module(const modules_t *modules, uint32_t layout, text_t name);

uint32_t modules_add_frame(modules_t *modules, source_frame_t frame);
source_frame_t modules_frame(const modules_t *modules, uint32_t frame);

/* The innermost frame's number, or 0. */
uint32_t module_look_up(modules_t *modules, uint32_t module, uint64_t address, meaning_t meaning);

lack_t module_lack(modules_t *modules, uint32_t module);

/* Whether stored names that were made with `lack` are to be used: not if there are better ones by now. */
bool module_accepts_stored(modules_t *modules, uint32_t module, lack_t lack);
void module_learn(modules_t *modules, uint32_t module, uint64_t address, meanings_t meanings);

#endif
