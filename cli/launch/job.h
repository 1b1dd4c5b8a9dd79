/* A job from start to end: its collector, the recorder of kernel events, and the command. */
#ifndef TT_CLI_LAUNCH_JOB_H
#define TT_CLI_LAUNCH_JOB_H

#include "analysis/read/folder.h"
#include "cli/launch/user.h"
#include "shm/trigger.h"

typedef struct {
    char *const *command; /* NULL with `pid` */
    pid_t pid;            /* a running process, to attach to */
    const char *out, *format;
    uint64_t delay_ns, duration_ns, max_bytes; /* 0 for none */
    const char *keep_last;                     /* as typed; or NULL */
    tt_triggers_t triggers;
    unsigned adapters;
    bool kernel;
    uint32_t rate_hz; /* 0 for the default */
    uint32_t repeat;  /* 0 without --repeat */
    user_t user;
    /* A report follows. The adapters are chosen if none is named, the program never waits for the collector, and we do
     * not wait for what it leaves running. */
    bool is_profile;
} job_plan_t;

typedef struct {
    int status;
    bool was_ctrl_c; /* that the command died of, or that came after it */
    paths_t runs;    /* of a profile's last job */
} job_outcome_t;

/* Runs the job as often as the plan says, or until it fails. Standard input and output are /dev/null afterwards. */
job_outcome_t jobs_run(const job_plan_t *plan);

/* Returns the exit status. After Ctrl-C it dies of SIGINT, which is what makes a shell give up its script or loop. */
int job_outcome_end(job_outcome_t *outcome);

#endif
