/* From the times that pthread calls take to the runtime's deadlines. */
#ifndef TT_LANG_DEADLINE_H
#define TT_LANG_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NO_DEADLINE UINT64_MAX

/* Both are false if the nanoseconds are out of range. A time too far off is the last deadline that there can be. */
bool tt_deadline_after(const struct timespec *duration, uint64_t *deadline);
bool tt_deadline_at(clockid_t clock, const struct timespec *time, uint64_t *deadline);

#endif
