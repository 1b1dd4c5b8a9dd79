/* Counts the events of its arguments, and does nothing else: the reader's own cost. */
#include "cli/commands.h"
#include "cli/read/arguments.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    input_t *input;
    const int opened = input_open_arguments("count", argc, argv, &input);
    if (opened != CLI_OK)
        return opened;
    const event_t *event;
    input_status_t status;
    uint64_t events = 0;
    while ((status = input_next(input, &event)) == INPUT_EVENT)
        events++;
    input_close(input);
    printf("%" PRIu64 "\n", events);
    return status == INPUT_END ? CLI_OK : CLI_FAILED;
}
