/* Channels: items of a fixed size, copied from VP to VP in order. Any number of VPs may send and receive.
 *
 * Create and destroy work anywhere; the rest return EPERM outside a VP. A NULL channel is EINVAL.
 */
#ifndef TICKTRAIL_CHANNEL_H
#define TICKTRAIL_CHANNEL_H

#include <ticktrail/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tt_channel tt_channel_t;

#pragma GCC visibility push(default)

/* Holds up to `capacity` items; with 0, a sender and a receiver have to meet. Returns 0, EINVAL or ENOMEM. */
int tt_channel_create(tt_channel_t **channel, size_t item_size, size_t capacity);

/* Frees the channel and any items in it. Returns 0, or EBUSY if a VP waits on it. */
int tt_channel_destroy(tt_channel_t *channel);

/* Waits for room or a receiver. Returns 0, or EPIPE, with the item unsent, once the channel is closed. */
int tt_channel_send(tt_channel_t *channel, const void *item);

/* Waits for an item; a NULL `item` discards it. Returns 0, or EPIPE once the channel is closed and empty. */
int tt_channel_receive(tt_channel_t *channel, void *item);

/* Ends every wait with EPIPE. Items already sent can still be received. Returns 0, or EPIPE if it was closed. */
int tt_channel_close(tt_channel_t *channel);

#pragma GCC visibility pop

#define tt_channel_send(...) TT_CALL(tt_channel_send(__VA_ARGS__))
#define tt_channel_receive(...) TT_CALL(tt_channel_receive(__VA_ARGS__))
#define tt_channel_close(...) TT_CALL(tt_channel_close(__VA_ARGS__))

#ifdef __cplusplus
}
#endif

#endif
