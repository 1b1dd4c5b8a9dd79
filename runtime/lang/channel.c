/* Receivers wait only while the buffer is empty, and senders only while it is full. A request's data is its item. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <ticktrail/channel.h>

struct tt_channel {
    tt_queue_t senders, receivers;
    size_t item_size, capacity;
    size_t head, count;
    uint64_t closer; /* the VP that closed it, or 0 */
    char *items;
    uint64_t sent_by[]; /* for each place in the buffer; the items follow */
};

static void copy_item(const tt_channel_t *channel, void *to, const void *from)
{
    if (to && channel->item_size > 0)
        memcpy(to, from, channel->item_size);
}

static size_t place_after(const tt_channel_t *channel, size_t steps)
{
    const size_t place = channel->head + steps;
    return place < channel->capacity ? place : place - channel->capacity;
}

static void append(tt_channel_t *channel, const tt_request_t *send)
{
    const size_t place = place_after(channel, channel->count++);
    copy_item(channel, channel->items + place * channel->item_size, send->data);
    channel->sent_by[place] = tt_vp_id(send->vp);
}

static int handle_send(const tt_request_t *request)
{
    tt_channel_t *const channel = request->object;
    if (channel->closer)
        return EPIPE;
    const tt_request_t *const receive = tt_wake(request, &channel->receivers, 0);
    if (receive)
        copy_item(channel, receive->data, request->data);
    else if (channel->count < channel->capacity)
        append(channel, request);
    else
        return tt_wait(request, &channel->senders);
    return 0;
}

static int handle_receive(const tt_request_t *request)
{
    tt_channel_t *const channel = request->object;
    if (channel->count > 0) {
        copy_item(channel, request->data, channel->items + channel->head * channel->item_size);
        tt_depend(request, channel->sent_by[channel->head]);
        channel->head = place_after(channel, 1);
        channel->count--;
        const tt_request_t *const send = tt_wake(request, &channel->senders, 0);
        if (send)
            append(channel, send);
        return 0;
    }
    if (channel->closer) {
        tt_depend(request, channel->closer);
        return EPIPE;
    }
    const tt_request_t *const send = tt_wake(request, &channel->senders, 0);
    if (!send)
        return tt_wait(request, &channel->receivers);
    copy_item(channel, request->data, send->data);
    tt_depend(request, tt_vp_id(send->vp));
    return 0;
}

static int handle_close(const tt_request_t *request)
{
    tt_channel_t *const channel = request->object;
    if (channel->closer)
        return EPIPE;
    channel->closer = tt_vp_id(request->vp);
    while (channel->receivers.length > 0)
        tt_wake(request, &channel->receivers, EPIPE);
    while (channel->senders.length > 0)
        tt_wake(request, &channel->senders, EPIPE);
    return 0;
}

int(tt_channel_send)(tt_channel_t *channel, const void *item)
{
    static tt_request_type_t type = {.name = "channel.send", .handler = handle_send};
    if (!channel || (!item && channel->item_size > 0))
        return EINVAL;
    return tt_request(&type, channel, NULL, (void *)item, TT_CALLER);
}

int(tt_channel_receive)(tt_channel_t *channel, void *item)
{
    static tt_request_type_t type = {.name = "channel.receive", .handler = handle_receive};
    return channel ? tt_request(&type, channel, NULL, item, TT_CALLER) : EINVAL;
}

int(tt_channel_close)(tt_channel_t *channel)
{
    static tt_request_type_t type = {.name = "channel.close", .handler = handle_close};
    return channel ? tt_request(&type, channel, NULL, NULL, TT_CALLER) : EINVAL;
}

int tt_channel_create(tt_channel_t **channel, size_t item_size, size_t capacity)
{
    if (!channel)
        return EINVAL;
    size_t bytes = 0;
    if (__builtin_add_overflow(item_size, sizeof(uint64_t), &bytes) ||
        __builtin_mul_overflow(bytes, capacity, &bytes) || __builtin_add_overflow(bytes, sizeof(tt_channel_t), &bytes))
        return ENOMEM;
    tt_channel_t *const created = malloc(bytes);
    if (!created)
        return ENOMEM;
    *created = (tt_channel_t){.item_size = item_size, .capacity = capacity};
    created->items = (char *)&created->sent_by[capacity];
    *channel = created;
    return 0;
}

int tt_channel_destroy(tt_channel_t *channel)
{
    if (!channel)
        return EINVAL;
    if (channel->senders.length > 0 || channel->receivers.length > 0)
        return EBUSY;
    free(channel);
    return 0;
}
