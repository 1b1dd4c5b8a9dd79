#include "tests/runtime/support.h"

enum { SENDERS = 3, ITEMS = 500 };

typedef struct {
    intptr_t sender, number;
    char padding[5];
} item_t;

static tt_channel_t *channel;
static atomic_int sent;

static void *send_all(void *arg)
{
    for (intptr_t number = 1; number <= ITEMS; number++)
        CHECK_EQ(tt_channel_send(channel, &(item_t){(intptr_t)arg, number, "tail"}), 0);
    return NULL;
}

static void *send_and_close(void *arg)
{
    run_threads(SENDERS, send_all);
    CHECK_EQ(tt_channel_close(channel), 0);
    return arg;
}

static void *receive_all(void *arg)
{
    (void)arg;
    intptr_t last[SENDERS] = {0}, sum = 0;
    for (item_t item; tt_channel_receive(channel, &item) == 0; sum += item.number) {
        CHECK(item.number > last[item.sender] && item.padding[3] == 'l');
        last[item.sender] = item.number;
    }
    return (void *)sum;
}

static void *every_item_arrives_once_and_in_order(void *arg)
{
    static const size_t capacities[] = {0, 1, 7};
    for (size_t i = 0; i < COUNT(capacities); i++) {
        CHECK_EQ(tt_channel_create(&channel, sizeof(item_t), capacities[i]), 0);
        tt_thread_t senders = start(send_and_close, NULL);
        CHECK_EQ(run_threads(3, receive_all), SENDERS * ITEMS * (ITEMS + 1) / 2);
        finish(senders);
        CHECK_EQ(tt_channel_destroy(channel), 0);
    }
    return arg;
}

static void *send_until_closed(void *arg)
{
    while (tt_channel_send(channel, &(int){sent}) == 0)
        sent++;
    return arg;
}

static void *close_refuses_senders_and_keeps_the_buffer(void *arg)
{
    for (int capacity = 0; capacity <= 3; capacity += 3) {
        sent = 0;
        CHECK_EQ(tt_channel_create(&channel, sizeof(int), capacity), 0);
        tt_thread_t sender = start(send_until_closed, NULL);
        while (sent < capacity)
            tt_yield();
        sleep_for(MILLISECOND);
        if (tt_core_count() == 1) {
            tt_yield();
            CHECK_EQ(tt_channel_destroy(channel), EBUSY);
        }
        CHECK_EQ(tt_channel_close(channel), 0);
        finish(sender);
        CHECK_EQ(sent, capacity);
        CHECK_EQ(tt_channel_close(channel), EPIPE);
        for (int expected = 0, item; expected < capacity; expected++)
            CHECK(tt_channel_receive(channel, &item) == 0 && item == expected);
        CHECK_EQ(tt_channel_receive(channel, NULL), EPIPE);
        CHECK_EQ(tt_channel_send(channel, NULL), EINVAL);
        CHECK_EQ(tt_channel_destroy(channel), 0);
    }
    return arg;
}

static void *send_nothing(void *own)
{
    CHECK_EQ(tt_channel_send(own, NULL), 0);
    return NULL;
}

static void *a_woken_receiver_may_free_the_channel(void *arg)
{
    for (int round = 0; round < 50; round++) {
        tt_channel_t *own;
        CHECK_EQ(tt_channel_create(&own, 0, round % 2), 0);
        tt_thread_detach(start(send_nothing, own));
        CHECK_EQ(tt_channel_receive(own, NULL), 0);
        CHECK_EQ(tt_channel_destroy(own), 0);
    }
    return arg;
}

int main(void)
{
    CHECK_EQ(tt_channel_create(&channel, SIZE_MAX / 2, 3), ENOMEM);
    CHECK_EQ(tt_channel_send(NULL, &channel), EINVAL);
    RUN_EVERY_WAY(every_item_arrives_once_and_in_order);
    RUN_EVERY_WAY(close_refuses_senders_and_keeps_the_buffer);
    RUN_EVERY_WAY(a_woken_receiver_may_free_the_channel);
    return 0;
}
