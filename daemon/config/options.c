#include "daemon/config/options.h"

#include "base/parse.h"
#include "shm/clock.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#define GIB (UINT64_C(1) << 30)
#define LEAST_CAP (UINT64_C(1) << 20) /* below this, a unit was most likely forgotten */

const options_t options_defaults = {
    .out = TT_DEFAULT_OUT,
    .formats = 1u << TT_FORMAT_CSV | 1u << TT_FORMAT_JSONL,
    .rotate_bytes = GIB,
    .rotate_ns = 86400 * TT_NS_PER_S,
    .runs = {1024, 256},
    .readers = {64, 16},
    .segment_bytes = {1024 * GIB, 128 * GIB},
    .kept_bytes = {2 * GIB, GIB / 2},
    .span_names = {200, 50},
};

typedef struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *help;  /* NULL: only `ticktrail run` passes it */
    bool (*parse)(const char *text, void *target);
    size_t offset; /* of its target */
} flag_t;

#define OPTION(member) offsetof(options_t, member)

static bool set_switch(const char *text, void *target)
{
    (void)text;
    *(bool *)target = true;
    return true;
}

static bool set_path(const char *text, void *target)
{
    *(const char **)target = text;
    return *text;
}

static bool set_formats(const char *text, void *target)
{
    return tt_parse_formats(text, target);
}

static bool set_io(const char *text, void *target)
{
    static const char *const words[] = {"auto", "io_uring", "plain"};
    const int choice = tt_parse_choice(text, words, sizeof words / sizeof words[0]);
    *(io_choice_t *)target = (io_choice_t)choice;
    return choice >= 0;
}

static bool set_count(const char *text, void *target)
{
    return tt_parse_count(text, target);
}

static bool set_threads(const char *text, void *target)
{
    uint64_t *const threads = target;
    *threads = 0;
    return tt_parse_choice(text, (const char *[]){"auto"}, 1) == 0 ||
           (tt_parse_count(text, threads) && *threads && *threads <= MOST_THREADS);
}

static bool set_size(const char *text, void *target)
{
    return tt_parse_size(text, target);
}

static bool set_cap(const char *text, void *target)
{
    return tt_parse_size(text, target) && (*(uint64_t *)target == 0 || *(uint64_t *)target >= LEAST_CAP);
}

static bool set_time(const char *text, void *target)
{
    return tt_parse_duration(text, target);
}

static bool set_keep(const char *text, void *target)
{
    return tt_parse_keep(text, target);
}

static bool set_trigger(const char *text, void *target)
{
    const char *const problem = tt_triggers_add(target, text);
    if (problem)
        fprintf(stderr, "ticktraild: bad trigger: %s.\n", problem);
    return !problem;
}

static const flag_t flags[] = {
    {"socket", "PATH", "where to listen ($TICKTRAIL_SOCKET, else under $XDG_RUNTIME_DIR, else /run)", set_path,
     OPTION(socket)},
    {"out", "DIR", "where the runs' folders go (" TT_DEFAULT_OUT ")", set_path, OPTION(out)},
    {"format", "LIST", "csv, jsonl, parquet, several with commas (csv,jsonl), or none for live only", set_formats,
     OPTION(formats)},
    {"per-user", NULL, "serve every user, each in a folder of their own", set_switch, OPTION(per_user)},
    {"io", "HOW", "auto (io_uring where it is allowed), io_uring or plain", set_io, OPTION(io)},
    {"threads", "N", "from 1 to 64; by default (auto) it adds some only while it falls behind", set_threads,
     OPTION(threads)},
    {"rotate-size", "SIZE", "start a new part at this size (1G; 0 for never)", set_size, OPTION(rotate_bytes)},
    {"rotate-age", "TIME", "start a new part at this age (1d; 0 for never)", set_time, OPTION(rotate_ns)},
    {"max-disk", "SIZE", "remove the oldest output to stay under this, 1M or more (0: remove nothing)", set_cap,
     OPTION(max_disk)},
    {"keep-last", "WINDOW", "write only snapshots, of " TT_KEEP_EXAMPLES, set_keep, OPTION(keep)},
    {"trigger", "RULE", TT_TRIGGER_EXAMPLES, set_trigger, OPTION(triggers)},
    {"max-kept", "SIZE", "the memory of all windows together (2G)", set_size, OPTION(kept_bytes.in_all)},
    {"max-kept-per-user", "SIZE", "the same for each other user (512M)", set_size, OPTION(kept_bytes.per_user)},
    {"max-span-names", "N", "span names with a histogram of their own (200)", set_count, OPTION(span_names.in_all)},
    {"max-span-names-per-user", "N", "the same for each other user (50)", set_count, OPTION(span_names.per_user)},
    {"max-runs", "N", "runs at once (1024)", set_count, OPTION(runs.in_all)},
    {"max-runs-per-user", "N", "the same for each other user (256)", set_count, OPTION(runs.per_user)},
    {"max-readers", "N", "live readers at once (64)", set_count, OPTION(readers.in_all)},
    {"max-readers-per-user", "N", "the same for each other user (16)", set_count, OPTION(readers.per_user)},
    {"max-mapped", "SIZE", "the segments of all runs together (1T)", set_size, OPTION(segment_bytes.in_all)},
    {"max-mapped-per-user", "SIZE", "the same for each other user (128G)", set_size, OPTION(segment_bytes.per_user)},
    {"private", NULL, NULL, set_switch, OPTION(is_private)},
    {"private-launcher", "PID", NULL, set_count, OPTION(launcher)},
    {"private-from", "NS", NULL, set_count, OPTION(capture_from_ns)},
    {"private-until", "NS", NULL, set_count, OPTION(capture_until_ns)},
    {"private-bytes", "N", NULL, set_count, OPTION(capture_bytes)},
};

enum { FLAG_COUNT = sizeof flags / sizeof flags[0], FIRST_FLAG = 256 };

static void print_help(void)
{
    puts("Usage: ticktraild [OPTION]...\n"
         "Collects events from traced programs, into a folder for each run and a live stream.\n"
         "It stays in the foreground; SIGTERM makes it drain, close its files and exit.\n");
    for (const flag_t *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        char usage[64];
        snprintf(usage, sizeof usage, "--%s %s", flag->name, flag->value ? flag->value : "");
        if (flag->help)
            printf("  %-30s%s\n", usage, flag->help);
    }
    printf("  %-30s%s\n", "--help, --version", "print this, or the version");
}

static _Noreturn void wrong_call(void)
{
    fputs("Try: ticktraild --help\n", stderr);
    exit(2);
}

options_t options_parse(int argc, char **argv)
{
    options_t options = options_defaults;
    options.arguments = argv;
    struct option known[FLAG_COUNT + 3] = {{"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'V'}};
    for (int i = 0; i < FLAG_COUNT; i++)
        known[i + 2] = (struct option){flags[i].name, flags[i].value != NULL, NULL, FIRST_FLAG + i};
    for (int found; (found = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (found == 'h' || found == 'V') {
            found == 'h' ? print_help() : (void)puts("ticktraild " TT_VERSION);
            exit(0);
        }
        if (found < FIRST_FLAG)
            wrong_call();
        const flag_t *const flag = &flags[found - FIRST_FLAG];
        if (!flag->parse(optarg, (char *)&options + flag->offset)) {
            fprintf(stderr, "ticktraild: --%s cannot be '%s'. It takes %s: %s.\n", flag->name, optarg, flag->value,
                    flag->help ? flag->help : "a number");
            wrong_call();
        }
    }
    if (optind < argc) {
        fprintf(stderr, "ticktraild: unexpected argument '%s'\n", argv[optind]);
        wrong_call();
    }
    const char *const conflict = tt_keep_conflict(options.keep, &options.triggers, options.formats);
    if (conflict) {
        fprintf(stderr, "ticktraild: %s\n", conflict);
        wrong_call();
    }
    return options;
}
