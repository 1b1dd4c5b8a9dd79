#ifndef TT_DAEMON_OPTIONS_H
#define TT_DAEMON_OPTIONS_H

#include "shm/schema.h"
#include "shm/trigger.h"

#define MOST_THREADS 64u

typedef enum { IO_AUTO, IO_URING, IO_PLAIN } io_choice_t;

/* The same limit, in all and for each user other than the collector's own. */
typedef struct {
    uint64_t in_all, per_user;
} limit_t;

typedef struct {
    const char *socket; /* NULL: the default */
    const char *out;
    uint32_t formats; /* bit N: tt_format_t N */
    bool per_user;
    io_choice_t io;
    uint64_t threads;                 /* 0: as many as it needs */
    uint64_t rotate_bytes, rotate_ns; /* 0: never */
    uint64_t max_disk;                /* 0: no cap */
    limit_t runs, readers, segment_bytes, kept_bytes, span_names;
    tt_keep_t keep;
    tt_triggers_t triggers;

    /* For `ticktrail run`: see server/job.h. Times are tt_host_ns(); 0 is no bound. */
    bool is_private;
    uint64_t capture_from_ns, capture_until_ns, capture_bytes;
    uint64_t launcher; /* its pid */
    char **arguments;
} options_t;

extern const options_t options_defaults;

/* Exits on --help, --version and a wrong call. */
options_t options_parse(int argc, char **argv);

#endif
