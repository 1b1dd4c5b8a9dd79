/* OpenMP: in each of eight rounds, a serial step, then a loop whose two halves differ. */
#include "bench/whatif/work.h"

int main(int argc, char **argv)
{
    words = argv + (argc > 0);
    for (int round = 0; round < 8; round++) {
        first(20000);
#pragma omp parallel for schedule(static) num_threads(2)
        for (int i = 0; i < 20; i++)
            i < 10 ? third(3000) : second(5000);
    }
    return 0;
}
