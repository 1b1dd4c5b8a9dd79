/* Repeatable random numbers. */
#ifndef TT_TESTS_CHANCE_H
#define TT_TESTS_CHANCE_H

#include <stdint.h>
#include <stdlib.h>

static inline uint64_t any_bits(void)
{
    return (uint64_t)(uint32_t)mrand48() << 32 | (uint32_t)mrand48();
}

static inline uint64_t below(uint64_t limit)
{
    return any_bits() % limit;
}

#endif
