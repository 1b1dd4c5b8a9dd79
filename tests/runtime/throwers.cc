// VPs that suspend inside a catch block, and while an exception unwinds. Prints how often one saw another's.
#include <atomic>
#include <cstdio>
#include <exception>
#include <ticktrail/thread.h>

static std::atomic<int> wrong;

struct Yielder {
    ~Yielder()
    {
        tt_yield();
        wrong += std::uncaught_exceptions() != 1;
    }
};

static void *thrower(void *id)
{
    for (int round = 0; round < 100; round++) {
        wrong += std::current_exception() != nullptr || std::uncaught_exceptions() != 0;
        try {
            try {
                const Yielder yielder;
                throw reinterpret_cast<long>(id);
            } catch (...) {
                tt_yield();
                throw;
            }
        } catch (long caught) {
            wrong += caught != reinterpret_cast<long>(id);
        }
    }
    return nullptr;
}

static void *first(void *)
{
    tt_thread_t threads[6];
    for (tt_thread_t &thread : threads)
        tt_thread_create(&thread, nullptr, thrower, &thread);
    for (tt_thread_t thread : threads)
        tt_thread_join(thread, nullptr);
    return nullptr;
}

int main()
{
    const int error = tt_run(nullptr, first, nullptr);
    std::printf("%d\n", wrong.load());
    return error;
}
