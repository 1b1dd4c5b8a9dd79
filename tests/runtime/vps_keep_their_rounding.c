/* A VP's floating-point mode is its own, and starts as its creator's. */
#include "tests/runtime/support.h"

#include <fenv.h>

static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

typedef struct {
    double narrow[2];
    long double wide[2]; /* on x86-64, from a unit with a mode of its own */
} quotients_t;

static __attribute__((noinline)) quotients_t divide(void)
{
    static volatile const int one = 1, ten = 10;
    return (quotients_t){{(double)one / ten, (double)-one / ten}, {(long double)one / ten, (long double)-one / ten}};
}

static void *get_mode(void *arg)
{
    (void)arg;
    return (void *)(intptr_t)fegetround();
}

static void *keep_mode(void *index)
{
    const int mode = modes[(size_t)index % COUNT(modes)];
    CHECK_EQ(fegetround(), FE_TOWARDZERO);
    fesetround(mode);
    const quotients_t before = divide();
    for (int round = 0; round < 50; round++) {
        round % 10 ? (void)tt_yield() : sleep_for(1000);
        const quotients_t now = divide();
        for (int i = 0; i < 2; i++)
            CHECK(now.narrow[i] == before.narrow[i] && now.wide[i] == before.wide[i]);
        CHECK_EQ(fegetround(), mode);
    }
    CHECK_EQ(finish(start(get_mode, NULL)), mode);
    return NULL;
}

static void *each_has_its_own(void *arg)
{
    run_threads(8, keep_mode);
    CHECK_EQ(fegetround(), FE_TOWARDZERO);
    fesetround(FE_UPWARD);
    return arg;
}

int main(void)
{
    fesetround(FE_TOWARDZERO);
    RUN_EVERY_WAY(each_has_its_own);
    CHECK_EQ(fegetround(), FE_TOWARDZERO);
    return 0;
}
