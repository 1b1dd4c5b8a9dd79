/* A graph past the limit on memory moves to a file, whole; with no room for one, the store says so. */
#include "analysis/graph/store.h"
#include "tests/check.h"

#include <stdlib.h>
#include <string.h>

enum { STEPS = STORE_MEMORY_BYTES / sizeof(step_t) + 1000 };

static store_t filled(void)
{
    store_t store = {0};
    for (uint32_t i = 1; i <= STEPS; i++)
        store_take(&store, &(step_t){.type = STEP_SEGMENT, .task = 1 + i % 2, .ns = i});
    return store;
}

int main(void)
{
    store_t store = filled();
    CHECK(!store.problem && store.file && store.count == STEPS);
    for (uint32_t i = 1; i <= STEPS; i++)
        CHECK(store.steps[i].ns == i && store.steps[i].next == (i + 2 <= STEPS ? i + 2 : 0));
    store_free(&store);

    setenv("TMPDIR", "/dev/null/nowhere", 1);
    store = filled();
    CHECK(store.problem && strstr(store.problem, "TMPDIR") && !store.count);
    store_free(&store);
    return 0;
}
