/* A merge sort by tasks. Its merges are serial, so the top one shows in a report as the limit on parallelism. */
#include "examples/arguments.h"
#include "examples/require.h"

#include <stdbool.h>
#include <ticktrail/task.h>
#include <ticktrail/trace.h>

#define LEAF_SIZE 4096

typedef struct {
    uint64_t *items, *scratch;
    size_t count;
} range_t;

static tt_name_t leaf_span, merge_span;

static int compare(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Moves the lower half aside, and merges both back from the front. */
static void merge(const range_t *range, size_t half)
{
    memcpy(range->scratch, range->items, half * sizeof *range->items);
    for (size_t low = 0, high = half, out = 0; low < half; out++) {
        const bool high_is_next = high < range->count && range->items[high] < range->scratch[low];
        range->items[out] = high_is_next ? range->items[high++] : range->scratch[low++];
    }
}

static void *sort(void *arg)
{
    const range_t *const range = arg;
    if (range->count <= LEAF_SIZE) {
        tt_begin(leaf_span, range->count);
        qsort(range->items, range->count, sizeof *range->items, compare);
        tt_end(leaf_span, range->count);
        return NULL;
    }
    const size_t half = range->count / 2;
    range_t low = {range->items, range->scratch, half};
    range_t high = {range->items + half, range->scratch + half, range->count - half};
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    if (tt_task_spawn(&group, sort, &low) != 0)
        sort(&low);
    sort(&high);
    tt_task_sync(&group);
    tt_begin(merge_span, range->count);
    merge(range, half);
    tt_end(merge_span, range->count);
    return NULL;
}

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15U;
    return value ^ value >> 29;
}

/* The same for any order of the same items. */
static uint64_t fingerprint(const range_t *range)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < range->count; i++)
        sum += scramble(range->items[i]);
    return sum;
}

static bool is_sorted(const range_t *range)
{
    for (size_t i = 1; i < range->count; i++) {
        if (range->items[i - 1] > range->items[i])
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    const bool wants_help = argc == 2 && (strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "--help") == 0);
    if (wants_help || argc > 2) {
        fputs("usage: tasksort [COUNT]\n", wants_help ? stdout : stderr);
        return wants_help ? 0 : 2;
    }
    const size_t count = argc == 2 ? number_argument("COUNT", argv[1], 0, UINT32_MAX) : 2000000;
    range_t all = {allocate(count, sizeof(uint64_t)), allocate(count, sizeof(uint64_t)), count};
    for (size_t i = 0; i < count; i++)
        all.items[i] = scramble(scramble(i + 1));
    const uint64_t before = fingerprint(&all);
    leaf_span = tt_name("leaf");
    merge_span = tt_name("merge");
    require(tt_run(NULL, sort, &all), "run");
    const bool is_right = is_sorted(&all) && fingerprint(&all) == before;
    free(all.items);
    free(all.scratch);
    if (!is_right) {
        fputs("tasksort: the result is wrong\n", stderr);
        return 1;
    }
    printf("sorted %zu numbers\n", count);
    return 0;
}
