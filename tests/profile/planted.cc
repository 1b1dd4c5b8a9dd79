// The planted function behind a std::future, or with -DWITH_TBB in a task of oneTBB.
#include "tests/profile/burn.h"

#ifdef WITH_TBB
#include <atomic>
#include <oneapi/tbb.h>
#include <thread>

int main()
{
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, DECOYS + 2);
    tbb::task_arena(DECOYS + 2).execute([] {
        std::atomic<bool> has_started{false};
        tbb::task_group group;
        group.run([&] {
            has_started = true;
            planted(PLANTED_MS);
        });
        for (int i = 0; i < DECOYS; i++)
            group.run([] { decoy(DECOY_MS); });
        // So that a worker has it, and this thread has to be woken.
        while (!has_started)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        group.wait();
    });
}
#else
#include <future>
#include <thread>
#include <vector>

int main()
{
    std::vector<std::thread> decoys;
    for (int i = 0; i < DECOYS; i++)
        decoys.emplace_back(decoy, DECOY_MS);
    std::promise<void> first_half;
    std::thread first([&] {
        planted(PLANTED_MS / 2);
        first_half.set_value();
    });
    std::thread second([&] {
        first_half.get_future().wait();
        planted(PLANTED_MS / 2);
    });
    for (std::thread &thread : decoys)
        thread.join();
    first.join();
    second.join();
}
#endif
