#include "analysis/read/corridor.h"

#include <math.h>

enum { HALVINGS = 44, LEVELLINGS = 4 };

/* What to aim for when the points say little about the slope. */
static const double modest_margin = 1000;

/* The point that a line of that slope meets first, from above if `side` is 1 and from below if it is -1, with the
 * line's height at x = 0 as its y. */
static point_t touch(const points_t *points, double slope, double side)
{
    point_t first = {0, -INFINITY};
    for (size_t i = 0; i < points->count; i++) {
        const double y = side * (points->items[i].y - slope * points->items[i].x);
        if (y > first.y)
            first = (point_t){points->items[i].x, y};
    }
    return (point_t){first.x, side * first.y};
}

static double width_at(const corridor_t *corridor, double slope)
{
    return touch(&corridor->ceiling, slope, -1).y - touch(&corridor->floor, slope, 1).y;
}

typedef struct {
    double from, to;
} extent_t;

static extent_t extent_of(const points_t *points)
{
    extent_t extent = {INFINITY, -INFINITY};
    for (size_t i = 0; i < points->count; i++)
        extent = (extent_t){fmin(extent.from, points->items[i].x), fmax(extent.to, points->items[i].x)};
    return extent;
}

/* Of the slopes that give `enough` width, the nearest to `preferred`; or else the one that gives most. */
static double widest_slope(const corridor_t *corridor, double preferred, double enough, double steepest)
{
    if (width_at(corridor, preferred) >= enough)
        return preferred;
    double low = -steepest, high = steepest;
    for (int i = 0; i < HALVINGS; i++) {
        const double slope = (low + high) / 2;
        const point_t below = touch(&corridor->floor, slope, 1), above = touch(&corridor->ceiling, slope, -1);
        *((above.y - below.y >= enough ? slope < preferred : below.x > above.x) ? &low : &high) = slope;
    }
    return (low + high) / 2;
}

static double slope_along(const points_t *points, double side, double x, double steepest)
{
    double low = -steepest, high = steepest;
    for (int i = 0; i < HALVINGS; i++) {
        const double slope = (low + high) / 2;
        *(side * (touch(points, slope, side).x - x) > 0 ? &low : &high) = slope;
    }
    return (low + high) / 2;
}

line_t corridor_line(const corridor_t *corridor, double margin, double steepest)
{
    const extent_t floor = extent_of(&corridor->floor), ceiling = extent_of(&corridor->ceiling);
    const bool is_walled = fmin(floor.to, ceiling.to) - fmax(floor.from, ceiling.from) >= corridor->length / 4;
    const double side = floor.to - floor.from > ceiling.to - ceiling.from ? 1 : -1;
    const extent_t longer = side > 0 ? floor : ceiling;
    const bool leans = isinf(margin) && !is_walled && longer.to - longer.from >= corridor->length / 2;
    const double preferred = leans ? slope_along(side > 0 ? &corridor->floor : &corridor->ceiling, side,
                                                 (longer.from + longer.to) / 2, steepest)
                                   : 0;
    const double slope =
        widest_slope(corridor, preferred, 2 * (is_walled ? margin : fmin(margin, modest_margin)), steepest);
    const double low = touch(&corridor->floor, slope, 1).y, high = touch(&corridor->ceiling, slope, -1).y;
    const double width = high - low;
    const double kept = fmin(width / 2, leans || isinf(width) ? CORRIDOR_LEAST_MARGIN : margin);
    const double start = leans ? (side > 0 ? low + kept : high - kept) : fmin(fmax(0, low + kept), high - kept);
    return (line_t){start, slope, width};
}

static int by_x(const void *a, const void *b)
{
    return COMPARE(((const point_t *)a)->x, ((const point_t *)b)->x);
}

static int by_y(const void *a, const void *b)
{
    return COMPARE(((const point_t *)a)->y, ((const point_t *)b)->y);
}

static point_t median_of(point_t *points, size_t count)
{
    qsort(points, count, sizeof *points, by_y);
    return points[count / 2];
}

static void tilt(points_t *points, double slope)
{
    for (size_t i = 0; i < points->count; i++)
        points->items[i].y -= slope * points->items[i].x;
}

/* Tukey's resistant line: the medians of the outer thirds are levelled, a few times over. */
line_t corridor_follow(const corridor_t *corridor, line_t line, points_t *trail, double margin, double steepest)
{
    const size_t third = (trail->count + 1) / 3;
    point_t *const first = trail->items, *const last = first + trail->count - third;
    VECTOR_SORT(trail, by_x);
    const double run = third ? last[(third - 1) / 2].x - first[third / 2].x : 0;
    double slope = line.slope;
    tilt(trail, slope);
    for (int i = 0; i < LEVELLINGS && run >= corridor->length / 4; i++) {
        const double more = (median_of(last, third).y - median_of(first, third).y) / run;
        tilt(trail, more);
        slope += more;
    }
    const double low = touch(&corridor->floor, slope, 1).y + margin,
                 high = touch(&corridor->ceiling, slope, -1).y - margin;
    if (low > high || fabs(slope) > steepest)
        return line;
    return (line_t){fmin(fmax(median_of(first, trail->count).y, low), high), slope, line.width};
}
