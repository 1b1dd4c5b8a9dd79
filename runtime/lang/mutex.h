/* What a condition variable needs of a mutex. */
#ifndef TT_LANG_MUTEX_H
#define TT_LANG_MUTEX_H

#include <stdbool.h>
#include <ticktrail/thread.h>

/* From the VP, before the request whose handler calls the next. */
void tt_mutex_end_hold(tt_mutex_t *mutex);

/* From a handler that names the mutex. Frees it, however often it was locked, and gives that number less one in
 * `relocks`. False if the request's VP does not hold it. */
bool tt_mutex_give_up(const tt_request_t *request, tt_mutex_t *mutex, unsigned *relocks);

/* Undoes those, from the VP. */
void tt_mutex_take_back(tt_mutex_t *mutex, unsigned relocks, const void *site);

#endif
