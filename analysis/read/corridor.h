/* A straight line that passes above some points and below others. */
#ifndef TT_ANALYSIS_READ_CORRIDOR_H
#define TT_ANALYSIS_READ_CORRIDOR_H

#include "base/vector.h"

#include <stdbool.h>

/* Enough that rounding cannot undo it. */
#define CORRIDOR_LEAST_MARGIN 4.0

typedef struct {
    double x, y;
} point_t;

typedef VECTOR(point_t) points_t;

typedef struct {
    points_t floor, ceiling;
    double length; /* x runs from 0 to about this */
} corridor_t;

typedef struct {
    double start, slope;
    double width; /* the room above and below it together; negative if no line fits, infinite if a side is open */
} line_t;

/* The line nearest to y = 0 that keeps `margin` from both sides, or else as much as it can. If the margin is infinite
 * but only one side has points along the way, the line lies against that side. */
line_t corridor_line(const corridor_t *corridor, double margin, double steepest);

/* Turns and moves a line towards most of the trail's points, as far as `margin` allows. Reorders and changes those. */
line_t corridor_follow(const corridor_t *corridor, line_t line, points_t *trail, double margin, double steepest);

#endif
