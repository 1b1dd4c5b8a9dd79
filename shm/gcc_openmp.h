/* When a program that was built for gcc's libgomp gives the same results on LLVM's libomp. The launcher asks for the
 * command, and the OpenMP adapter for whatever that starts. docs/openmp.md has the differences. */
#ifndef TT_SHM_GCC_OPENMP_H
#define TT_SHM_GCC_OPENMP_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>

static inline bool tt_matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

/* Only calls that have been compared count as the same, with the adapter's repairs. A final * takes in Fortran's. */
static inline bool tt_libomp_does_the_same(const char *call)
{
    // clang-format off
    static const char *const same[] = {
        "GOMP_atomic_*", "GOMP_barrier*", "GOMP_cancel*", "GOMP_critical_*", "GOMP_loop_*",
        "GOMP_ordered_*", "GOMP_parallel*", "GOMP_sections_*", "GOMP_single_*", "GOMP_task*",
        "omp_*_lock*", "omp_[gs]et_num_threads*", "omp_[gs]et_dynamic*", "omp_[gs]et_nested*", "omp_in_parallel*",
        "omp_in_final*", "omp_get_thread_num*", "omp_get_max_threads*", "omp_get_num_procs*", "omp_get_thread_limit*",
        "omp_get_level*", "omp_get_active_level*", "omp_get_ancestor_thread_num*", "omp_get_team_size*",
        "omp_get_max_task_priority*", "omp_get_wti*", "omp_set_max_active_levels*", "omp_set_schedule*",
        "omp_pause_resource_all*", NULL};
    /* libomp aborts on the first three in a scan or a conditional lastprivate, and ignores a doacross's chunk size. */
    static const char *const except[] = {
        "GOMP_loop_start", "GOMP_loop_ull_start", "GOMP_loop_*ordered_start", "GOMP_loop_*doacross_*", NULL};
    // clang-format on
    return tt_matches_any(call, same) && !tt_matches_any(call, except);
}

/* The name of a variable whose value needs libgomp, or leaves nothing to gain from libomp; or NULL. */
static inline const char *tt_variable_for_libgomp(void)
{
    static const char *const settings[][2] = {{"OMP_CANCELLATION", "*true*"},
                                              {"OMP_DISPLAY_AFFINITY", "*true*"},
                                              {"OMP_MAX_ACTIVE_LEVELS", "0"},
                                              {"OMP_SCHEDULE", "*auto*"},
                                              {"OMP_TOOL", "disabled"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const char *const value = getenv(settings[i][0]);
        if (value && fnmatch(settings[i][1], value, FNM_CASEFOLD) == 0)
            return settings[i][0];
    }
    return NULL;
}

#endif
