// threads.c in Boost.Fiber, at its best on one thread: the round-robin scheduler, and pooled stacks without guards.
#include "bench/runtime/slice.h"

#include <boost/fiber/all.hpp>

namespace fibers = boost::fibers;

template <typename Function> static long run_pair(Function function, long count)
{
    fibers::fiber a(function, 0, count / 2), b(function, 1, count / 2);
    a.join();
    b.join();
    return count / 2 * 2;
}

static long yield(long count)
{
    const auto keep_yielding = [](int, long rounds) {
        for (long i = 0; i < rounds; i++)
            boost::this_fiber::yield();
    };
    return run_pair(keep_yielding, count);
}

static long hand_off(long count)
{
    fibers::mutex mutex;
    fibers::condition_variable changed;
    int turn = 0;
    const auto take_turns = [&](int side, long rounds) {
        for (long i = 0; i < rounds; i++) {
            std::unique_lock<fibers::mutex> lock(mutex);
            while (turn != side)
                changed.wait(lock);
            turn = !side;
            lock.unlock();
            changed.notify_one();
        }
    };
    return run_pair(take_turns, count);
}

static long create(long count)
{
    static fibers::pooled_fixedsize_stack stacks;
    for (long i = 0; i < count; i++)
        fibers::fiber(std::allocator_arg, stacks, [] {}).join();
    return count;
}

int main(int argc, char **argv)
{
    const measure_t measures[] = {{"yield", yield}, {"hand-off", hand_off}, {"create", create}, {nullptr, nullptr}};
    time_slice(measures, argc, argv);
}
