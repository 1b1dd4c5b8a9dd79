/* libgomp reads its variables as it loads and libomp when it is first called, each with its own syntax and defaults.
 * So libomp is shown what libgomp made of them. */
#include "runtime/adapters/openmp/libgomp.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ADDED = 12, SETTING_BYTES = 96 };

/* Never freed, since another thread may be in getenv(). */
static char **lent, **original;
static size_t lent_count;

__attribute__((format(printf, 1, 2))) static void add(const char *format, ...)
{
    static char settings[MOST_ADDED][SETTING_BYTES];
    static size_t count;
    if (count == MOST_ADDED)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings[count], SETTING_BYTES, format, arguments);
    va_end(arguments);
    lent[lent_count++] = settings[count++];
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool passes_through(const char *setting)
{
    static const char *const alike[] = {"OMP_PLACES=", "OMP_PROC_BIND=", "OMP_STACKSIZE=", "OMP_WAIT_POLICY="};
    for (size_t i = 0; i < sizeof alike / sizeof *alike; i++)
        if (starts_with(setting, alike[i]))
            return true;
    return !starts_with(setting, "OMP_") && !starts_with(setting, "KMP_");
}

static int ask(void *libgomp, const char *name, int otherwise)
{
    int (*const getter)(void) = dlsym(libgomp, name);
    return getter ? getter() : otherwise;
}

static void add_team_sizes(void *libgomp)
{
    const int threads = ask(libgomp, "omp_get_max_threads", 1), limit = ask(libgomp, "omp_get_thread_limit", INT_MAX);
    const int levels = ask(libgomp, "omp_get_max_active_levels", 1);
    const char *const asked = getenv("OMP_NUM_THREADS");
    const char *const inner = asked && strtol(asked, NULL, 10) == threads ? strchr(asked, ',') : NULL;
    add("OMP_NUM_THREADS=%d%s", threads, inner && !inner[strspn(inner, ",0123456789 ")] ? inner : "");
    add("OMP_MAX_ACTIVE_LEVELS=%d", levels > 1 && !ask(libgomp, "omp_get_nested", 0) ? 1 : levels);
    add("OMP_DYNAMIC=%s", ask(libgomp, "omp_get_dynamic", 0) ? "true" : "false");
    if (limit < INT_MAX)
        add("OMP_THREAD_LIMIT=%d", limit);
}

static void add_schedule(void *libgomp)
{
    enum { DYNAMIC = 2, GUIDED = 3, KIND_MASK = 0xff };
    void (*const get_schedule)(unsigned *, int *) = dlsym(libgomp, "omp_get_schedule");
    unsigned kind = DYNAMIC;
    int chunk = 1;
    if (get_schedule)
        get_schedule(&kind, &chunk);
    kind &= KIND_MASK;
    const char *const name = kind == DYNAMIC ? "monotonic:dynamic" : kind == GUIDED ? "monotonic:guided" : "static";
    chunk > 0 ? add("OMP_SCHEDULE=%s,%d", name, chunk) : add("OMP_SCHEDULE=%s", name);
    add("KMP_SCHEDULE=static,balanced");
}

static void add_stack_size(void)
{
    pthread_attr_t defaults;
    size_t bytes = 0;
    if (getenv("OMP_STACKSIZE") || getenv("GOMP_STACKSIZE") || pthread_getattr_default_np(&defaults) != 0)
        return;
    pthread_attr_getstacksize(&defaults, &bytes);
    pthread_attr_destroy(&defaults);
    add("OMP_STACKSIZE=%zuB", bytes);
}

void libgomp_lend_settings(void *libgomp)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    /* A copy to go back to, since a setenv() meanwhile frees the array that libc made. */
    original = calloc(2 * (count + 1) + MOST_ADDED, sizeof *original);
    if (!original)
        return;
    lent = original + count + 1;
    for (size_t i = 0; i < count; i++)
        if (passes_through(original[i] = environ[i]))
            lent[lent_count++] = environ[i];
    add_team_sizes(libgomp);
    add_schedule(libgomp);
    add_stack_size();
    add("OMP_MAX_TASK_PRIORITY=%d", ask(libgomp, "omp_get_max_task_priority", 0));
    add("KMP_INHERIT_FP_CONTROL=false"); /* each of libgomp's threads keeps its own rounding mode */
    add("KMP_WARNINGS=false");           /* about things that libgomp accepts in silence, such as omp_set_nested */
    environ = lent;
}

void libgomp_take_back_settings(void)
{
    if (original)
        environ = original;
    original = NULL;
}
