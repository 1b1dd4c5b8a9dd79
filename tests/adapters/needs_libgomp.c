/* libomp 14 does not have omp_alloc in the version that gcc links to. */
#include <omp.h>
#include <stdio.h>

int main(void)
{
    int total = 0;
#pragma omp parallel num_threads(2) reduction(+ : total)
    {
        int *one = omp_alloc(sizeof *one, omp_default_mem_alloc);
        total += *one = 1;
        omp_free(one, omp_default_mem_alloc);
    }
    printf("%d\n", total);
    return 0;
}
