/* tasks.c in OpenMP, which takes a thread for each CPU that it is allowed. */
#include "bench/runtime/slice.h"

static long fib(long n)
{
    if (n < 2)
        return n;
    long a = 0;
#pragma omp task shared(a)
    a = fib(n - 1);
    const long b = fib(n - 2);
#pragma omp taskwait
    return a + b;
}

static long run_fib(long n)
{
    long answer = 0;
#pragma omp parallel
#pragma omp single
    answer = fib(n);
    return checked_fib(n, answer);
}

int main(int argc, char **argv)
{
    time_slice((const measure_t[]){{"fib", run_fib}, {NULL, NULL}}, argc, argv);
}
