/* Counts the events of its arguments, and does nothing else: the reader's own cost. */
#include "analysis/read/input.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    input_t *const input = argc > 1 ? input_open(argv + 1, (size_t)argc - 1) : NULL;
    if (!input)
        return 1;
    const event_t *event;
    input_status_t status;
    uint64_t events = 0;
    while ((status = input_next(input, &event)) == INPUT_EVENT)
        events++;
    input_close(input);
    printf("%" PRIu64 "\n", events);
    return status != INPUT_END;
}
