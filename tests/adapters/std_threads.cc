// std::thread and its locks, which reach pthreads through libstdc++.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>
#include <thread>

int main()
{
    std::mutex mutex;
    std::condition_variable changed;
    bool answered = false;
    std::unique_lock<std::mutex> lock(mutex);
    changed.wait_for(lock, std::chrono::milliseconds(1));
    lock.unlock(); // the wait left it marked as contended
    lock.lock();
    std::thread helper([&] {
        const std::lock_guard<std::mutex> guard(mutex); // site: guard
        answered = true;
        changed.notify_one();
    }); // site: start
    while (__atomic_load_n(&mutex.native_handle()->__data.__lock, __ATOMIC_RELAXED) < 2) // until the helper waits
        std::this_thread::yield();
    changed.wait(lock, [&] { return answered; }); // site: wait
    lock.unlock();
    helper.join();
    std::printf("%d\n", std::async(std::launch::async, [] { return 42; }).get());
}
