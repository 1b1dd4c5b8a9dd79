#include "daemon/encode/event.h"

#include <stdlib.h>

const char *const lost_place_names[LOST_PLACES] = {"ring", "disk", "retention", "reader"};
static const label_t labels[LOST_PLACES] = {LABEL_OF_WORD("ring"), LABEL_OF_WORD("disk"), LABEL_OF_WORD("retention"),
                                            LABEL_OF_WORD("reader")};

event_t event_lost(lost_place_t place, uint32_t core, uint64_t seq, uint64_t count, uint64_t ts)
{
    return (event_t){
        .type = TT_LOST, .core = (uint16_t)core, .seq = seq, .ts = ts, .arg = count, .name = &labels[place]};
}

static int by_time(const void *left, const void *right)
{
    const event_t *const a = left, *const b = right;
    return (a->ts > b->ts) - (a->ts < b->ts);
}

void events_sort_by_time(event_t *events, size_t count)
{
    qsort(events, count, sizeof *events, by_time);
}
