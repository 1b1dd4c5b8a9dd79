#include "kernel/recorder.h"

#include <stdio.h>

recorder_level_t recorder_probe(char *advice, size_t size)
{
    snprintf(advice, size, "this build cannot record kernel events");
    return RECORDER_NONE;
}

recorder_t *recorder_open(const recorder_options_t *options, char *problem, size_t size)
{
    (void)options;
    recorder_probe(problem, size);
    return NULL;
}

int recorder_run(recorder_t *recorder, int stop_fd)
{
    (void)recorder;
    (void)stop_fd;
    return 1;
}
