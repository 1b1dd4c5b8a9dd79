/* OpenMP's own calls, where libomp's versions give a program that gcc built another result than libgomp's. */
#include "runtime/adapters/common/host.h"
#include "runtime/adapters/openmp/libgomp.h"

enum { PAUSE_SOFT = 1 };

int omp_get_level(void);

/* Decided once, so that the time never jumps. */
static bool stands_in(void)
{
    static _Atomic int answer = -1;
    if (answer < 0)
        answer = libgomp_is_replaced();
    return answer;
}

static double seconds_of(int (*reading)(clockid_t, struct timespec *))
{
    struct timespec time = {0};
    reading(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* libomp counts microseconds since 1970, of which a float keeps nothing. */
#define CLOCK_CALL(name, reading)                                                                                      \
    EXPORT double name(void)                                                                                           \
    {                                                                                                                  \
        return stands_in() ? seconds_of(reading) : NEXT(name)();                                                       \
    }

CLOCK_CALL(omp_get_wtime, clock_gettime)
CLOCK_CALL(omp_get_wtime_, clock_gettime)
CLOCK_CALL(omp_get_wtick, clock_getres)
CLOCK_CALL(omp_get_wtick_, clock_getres)

/* libgomp's pause of either kind keeps the settings. libomp's hard one forgets them, and us. */
EXPORT int omp_pause_resource_all(int kind)
{
    if (!stands_in())
        return NEXT(omp_pause_resource_all)(kind);
    if (NEXT(omp_get_level)())
        return -1;
    NEXT(omp_pause_resource_all)(PAUSE_SOFT);
    return 0;
}

EXPORT int omp_pause_resource_all_(const int *kind)
{
    return stands_in() ? omp_pause_resource_all(*kind) : NEXT(omp_pause_resource_all_)(kind);
}
