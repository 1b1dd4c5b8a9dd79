/* Each event of the storm proves itself whole: its arg follows from its other fields. */
#include <stdint.h>

static inline uint64_t storm_seal(uint64_t vp, uint64_t unit)
{
    return (vp * UINT64_C(0x9e3779b97f4a7c15)) ^ (unit * UINT64_C(0xc2b2ae3d27d4eb4f));
}
