// tasks.c in oneTBB, which takes a thread for each CPU that it is allowed.
#include "bench/runtime/slice.h"

#include <tbb/parallel_invoke.h>
#include <tbb/task_group.h>

static long by_group(long n)
{
    if (n < 2)
        return n;
    long a = 0;
    tbb::task_group group;
    group.run([&] { a = by_group(n - 1); });
    const long b = by_group(n - 2);
    group.wait();
    return a + b;
}

// One context for all the calls spares each from making its own.
static long by_invoke(long n, tbb::task_group_context &context)
{
    if (n < 2)
        return n;
    long a = 0, b = 0;
    tbb::parallel_invoke([&] { a = by_invoke(n - 1, context); }, [&] { b = by_invoke(n - 2, context); }, context);
    return a + b;
}

static long run_by_invoke(long n)
{
    tbb::task_group_context context;
    return checked_fib(n, by_invoke(n, context));
}

int main(int argc, char **argv)
{
    const measure_t measures[] = {
        {"fib", [](long n) { return checked_fib(n, by_group(n)); }}, {"fib-invoke", run_by_invoke}, {nullptr, nullptr}};
    time_slice(measures, argc, argv);
}
