#include "cli/output/html/gauges.h"

#include "base/minmax.h"

enum { MOST_POINTS = 2048 };

static void add_point(gauge_t *gauge, gauge_point_t point)
{
    if (!gauge->points.count || VECTOR_LAST(&gauge->points)->start >> gauge->shift < point.start >> gauge->shift) {
        VECTOR_PUSH(&gauge->points, point);
        return;
    }
    gauge_point_t *const last = VECTOR_LAST(&gauge->points);
    *last = (gauge_point_t){last->start, max_u64(last->end, point.end), min_u64(last->least, point.least),
                            max_u64(last->most, point.most), point.last};
}

void gauges_add(gauges_t *gauges, const event_t *event)
{
    gauge_t *gauge = gauges->all;
    while (gauge < gauges->all + gauges->count && (gauge->name != event->name || gauge->run != event->run))
        gauge++;
    if (gauge == gauges->all + MOST_GAUGES) {
        gauges->has_more = true;
        return;
    }
    if (gauge == gauges->all + gauges->count)
        gauges->all[gauges->count++] = (gauge_t){.run = event->run, .name = event->name};
    add_point(gauge, (gauge_point_t){event->ts, event->ts, event->arg, event->arg, event->arg});
    while (gauge->points.count > MOST_POINTS) {
        const size_t count = gauge->points.count;
        gauge->shift++;
        gauge->points.count = 0;
        for (size_t i = 0; i < count; i++)
            add_point(gauge, gauge->points.items[i]);
    }
}

void gauges_free(gauges_t *gauges)
{
    for (size_t i = 0; i < gauges->count; i++)
        VECTOR_FREE(&gauges->all[i].points);
}
