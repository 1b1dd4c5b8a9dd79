/* The subcommands. Each takes its own name as argv[0], handles --help, and returns the exit status. */
#ifndef TT_CLI_COMMANDS_H
#define TT_CLI_COMMANDS_H

#include "base/message.h"
#include "shm/trigger.h"

enum { CLI_OK = 0, CLI_FAILED = 1, CLI_WRONG_CALL = 2 };

/* X(name, summary); cmd_NAME is its function. */
#define CLI_COMMANDS(X)                                                                                                \
    X(profile, "record any program, and report on its critical path")                                                  \
    X(run, "trace a command with a collector of its own")                                                              \
    X(ls, "past jobs: date, length, size, losses and command")                                                         \
    X(tail, "the live stream, as JSON Lines")                                                                          \
    X(status, "the collector's runs, rates and losses")                                                                \
    X(set, "change how much a running program records, or what triggers a snapshot")                                   \
    X(snapshot, "save what a flight recorder holds, now")                                                              \
    X(pin, "keep a run from being removed by the disk cap")                                                            \
    X(counters, "which counters work here, and what they cost")                                                        \
    X(report, "where the time went, the critical path, and what to look at first")                                     \
    X(whatif, "what a faster function, more cores or no lock would gain")                                              \
    X(units, "a row for each unit and span")                                                                           \
    X(diff, "what changed between two runs, and whether that passes a limit")                                          \
    X(top, "the report, live in a terminal")                                                                           \
    X(variance, "when, where and by how much the same work ran slower")                                                \
    X(export, "a run for Perfetto, pprof, flame graphs, a Parquet data set or VMS's tools")                            \
    X(compress, "pack closed event files with zstd, or convert them to Parquet")

#define CLI_DECLARE(name, summary) int cmd_##name(int argc, char **argv);
CLI_COMMANDS(CLI_DECLARE)
#undef CLI_DECLARE

/* Each prints a message, and returns its exit status. */
int cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int cli_wrong_call(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns CLI_OK, or CLI_WRONG_CALL after a message. */
int cli_take_trigger(const char *command, tt_triggers_t *triggers, const char *rule);

/* Reports what getopt_long() returned '?' or ':' for. Start its option string with ":". */
int cli_bad_option(const char *command, int result, char *const *argv);

#endif
