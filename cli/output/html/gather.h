/* What is gathered for the page while the events are read, and the steps that turn it into the page's data. */
#ifndef TT_CLI_OUTPUT_HTML_GATHER_H
#define TT_CLI_OUTPUT_HTML_GATHER_H

#include "analysis/variance/variance.h"
#include "cli/output/html/bins.h"
#include "cli/output/html/gauges.h"
#include "cli/output/html/items.h"
#include "cli/output/html/ledger.h"
#include "cli/output/html/pack.h"
#include "cli/output/html/page.h"

/* Later lanes, locks and names of marks have no place on the timeline. */
enum { MOST_LANES = 2048, MOST_DRAWN_LOCKS = 1024, MOST_DRAWN_MARKS = 256, MOST_ROWS = 1000 };

/* What a series of bins holds: a phase of a lane, or one of these of a lane, a lock or a name of marks. */
enum { SERIES_SPAN = PHASE_COUNT, SERIES_MPI, SERIES_HELD, SERIES_WANTED, SERIES_MARKS, SERIES_KINDS };

typedef enum { FLAME_CPU, FLAME_PATH, FLAME_OFF_CPU, FLAME_MODES } flame_mode_t;

/* The first word of a ledger's account. Its second is a label, but for the two last. */
typedef enum {
    BOOK_SAMPLE,
    BOOK_SPIN,
    BOOK_KERNEL_WAIT,
    BOOK_UNIT,
    BOOK_UNIT_OFF_CPU,
    BOOK_WAIT,
    BOOK_RUNNABLE,    /* by program */
    BOOK_BEFORE_CALL, /* a rank's work, by the name and the site of the MPI call that ends it */
    BOOK_PATH,        /* plus a link's kind */
} book_t;

typedef struct {
    uint64_t start, end; /* of a phase that may still grow */
    phase_t phase;
    uint64_t work_ns, work_start; /* since its last MPI call */
} lane_state_t;

typedef struct {
    uint64_t count;
    uint32_t number; /* from 1, in the order met; 0 if its marks are not drawn */
} mark_name_t;

struct html {
    input_t *input;
    window_t window;
    const char *span; /* that the user has asked about; or NULL */
    uint64_t now;
    bool has_kernel, has_units;
    VECTOR(lane_state_t) lanes;
    VECTOR(mark_name_t) names;
    VECTOR(uint32_t) drawn_marks; /* their names */
    items_t items;
    bins_t bins;
    ledger_t ledger;
    gauges_t gauges;
    variance_t *variance;
};

void gather_finish(html_t *html);
void add_timeline(cJSON *root, html_t *html, pack_t *pack);
void add_path(cJSON *root, pack_t *pack);
void add_flame(cJSON *root, html_t *html, pack_t *pack);
void add_variance(cJSON *root, html_t *html);
void add_matrix(cJSON *root, pack_t *pack);

#endif
